#include "core/codecs/other_rate.h"

#include "core/cpu/host_resampler.h"
#include "core/cpu/recent_frames.h"

#include <algorithm>
#include <cmath>

namespace sonoloom {
namespace {

// Converts between two timelines. "Outer" frames are at the signal's rate, and "inner" ones at the wrapped op's.
struct Rates {
    Rates(const Shape& shape, int rate)
        : step(double(shape.rate) / rate), outer(shape), inner{shape.rows, toInner(shape.frames) + ringFrames, rate} {}

    Frames toInner(Frames frames) const { return Frames(double(frames) / step); }
    Frames toOuter(Frames frames) const { return Frames(std::ceil(double(frames) * step)); }

    // How far each of the two resamplers reads around a position, with room for that position's rounding.
    Frames outerReach() const { return resamplingReach(step) + toOuter(2); }
    Frames innerReach() const { return resamplingReach(1 / step) + toInner(2) + 2; }

    // Outer frames that are resampled at a time. Neighbouring batches repeat an FFT block, so short ones waste work.
    Frames batchFrames() const { return 4 * outerReach(); }

    // For a wrapped op with that lookahead.
    Frames lookahead(Frames innerLookahead) const {
        return toOuter(innerReach() + innerLookahead + 1) + outerReach() + batchFrames();
    }

    // The frames that are held for each row: a ring and a resampler's input at each rate, a piece between them, and
    // what the wrapped op has made and not yet been asked for. Those that lie in vectors may have twice the room.
    Frames heldFrames() const {
        const Frames rings = batchFrames() + 3 * outerReach() + toInner(batchFrames()) + 3 * innerReach();
        const Frames resamplers = 5 * (outerReach() + innerReach());
        return rings + HostOp::pieceFrames + 2 * (resamplers + toInner(lookahead(0) + HostOp::pieceFrames));
    }

    static constexpr Frames ringFrames = 64; // The low-pass rings on after the signal's end.

    double step;
    Shape outer;
    Shape inner;
};

class OtherRateStream final : public HostStream {
public:
    OtherRateStream(std::unique_ptr<HostStream> inner, const Rates& rates)
        : m_inner(std::move(inner)), m_rates(rates),
          m_input(std::make_shared<RecentFrames>(rates.outer, rates.batchFrames() + 3 * rates.outerReach())),
          m_output(
              std::make_shared<RecentFrames>(rates.inner, rates.toInner(rates.batchFrames()) + 3 * rates.innerReach())),
          m_toInnerRate(resampled(m_input, rates.step, rates.inner)),
          m_toOuterRate(resampled(m_output, 1 / rates.step, rates.outer)),
          m_piece({rates.inner.rows, std::min(HostOp::pieceFrames, rates.inner.frames), rates.inner.rate}) {}

    void push(const View& input) override {
        for (Frames begin = input.range.begin; begin < input.range.end;) {
            const Frames end = std::min(roundUp(begin + 1, m_rates.batchFrames()), input.range.end);
            m_input->add(input.part({begin, end}));
            if (end % m_rates.batchFrames() == 0)
                feedUpTo(m_rates.toInner(end - m_rates.outerReach()));
            begin = end;
        }
    }

    void flush() override {
        feedUpTo(m_rates.inner.frames);
        m_inner->flush();
    }

    void pull(const View& output) override {
        for (Frames begin = output.range.begin; begin < output.range.end; begin += m_rates.batchFrames()) {
            const FrameRange range = output.range.within({begin, begin + m_rates.batchFrames()});
            collectUpTo(std::min(m_rates.toInner(range.end) + m_rates.innerReach(), m_rates.inner.frames));
            m_toOuterRate->read(output.part(range));
        }
    }

private:
    View nextPiece(Frames& done, Frames end) const {
        View piece = m_piece.view();
        piece.range = {done, std::min(done + m_piece.shape().frames, end)};
        done = piece.range.end;
        return piece;
    }

    void feedUpTo(Frames end) {
        while (m_fed < end) {
            const View piece = nextPiece(m_fed, end);
            m_toInnerRate->read(piece);
            m_inner->push(piece);
        }
    }

    void collectUpTo(Frames end) {
        while (m_collected < end) {
            const View piece = nextPiece(m_collected, end);
            m_inner->pull(piece);
            m_output->add(piece);
        }
    }

    std::unique_ptr<HostStream> m_inner;
    Rates m_rates;
    std::shared_ptr<RecentFrames> m_input;
    std::shared_ptr<RecentFrames> m_output; // Of the wrapped op.
    std::shared_ptr<SampleSource> m_toInnerRate;
    std::shared_ptr<SampleSource> m_toOuterRate;
    Audio m_piece;
    Frames m_fed = 0;
    Frames m_collected = 0;
};

} // namespace

HostOp atOtherRate(HostOp inner, int rate, const Shape& shape) {
    // A drawn bitrate sets the rate, and a forecast tries only a few, so the memory is that of the worst rate.
    // A codec's rates lie at most an octave apart, and it takes none above the first that holds the signal, unless
    // that is its only one.
    const int highestRate = std::max(std::clamp(2 * shape.rate, 8000, 48000), rate);
    const Frames heldFrames = std::max(Rates(shape, 8000).heldFrames(), Rates(shape, highestRate).heldFrames());
    inner.bytes += sizeof(float) * std::size_t(shape.rows * heldFrames);
    if (rate == shape.rate)
        return inner;
    const Rates rates(shape, rate);
    return {.open = [open = std::move(inner.open), rates] { return std::make_unique<OtherRateStream>(open(), rates); },
            .lookahead = rates.lookahead(inner.lookahead),
            .bytes = inner.bytes};
}

} // namespace sonoloom
