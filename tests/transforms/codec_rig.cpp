#include "tests/transforms/codec_rig.h"

#include "core/codecs/other_rate.h"
#include "core/codecs/round_trip.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace sonoloom::test {

Frames lagOf(const Audio& early, const Audio& late, Frames reach) {
    const int row = early.shape().rows - 1;
    std::vector<double> sums(std::size_t(2 * reach + 1));
    for (Frames frame = reach; frame < early.shape().frames - reach; ++frame) {
        const double sample = early.row(row)[frame];
        const float* around = late.row(row) + frame - reach;
        if (sample != 0)
            for (double& sum : sums)
                sum += sample * *around++;
    }
    return std::ranges::max_element(sums) - sums.begin() - reach;
}

Audio inPieces(const CodecSettings& settings, const Audio& input, Frames pieceFrames,
               const std::function<void()>& beforePull) {
    const HostOp op = atOtherRate(roundTrip(settings), settings.rate, input.shape());
    const std::unique_ptr<HostStream> stream = op.open();
    Audio output(input.shape());
    const Frames frames = input.shape().frames;
    for (Frames begin = 0, pushed = 0; begin < frames; begin += pieceFrames) {
        const Frames end = std::min(frames, begin + pieceFrames);
        if (const Frames ahead = std::min(frames, end + op.lookahead); pushed < ahead) {
            stream->push(input.view().part({std::exchange(pushed, ahead), ahead}));
            if (pushed == frames)
                stream->flush();
        }
        beforePull();
        stream->pull(output.view().part({begin, end}));
    }
    return output;
}

} // namespace sonoloom::test
