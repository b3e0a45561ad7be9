// Writes an array as an audio file, on disk or in memory.
#include "app/python/native/clip_argument.h"
#include "core/audio/audio_writer.h"
#include "core/base/file_error.h"

#include <sys/stat.h>

namespace sonoloom::python {
namespace {

Encoding encodingOf(nb::handle name) {
    return name.is_none() ? Encoding::Other : encodingNamed(bytesOf(name));
}

void writeAll(SampleSource& source, AudioWriter& writer) {
    constexpr Frames pieceFrames = 1 << 14;
    const Shape shape = source.shape();
    std::vector<float> samples(std::size_t(shape.rows * std::min(pieceFrames, shape.frames)));
    writer.begin(shape);
    for (Frames begin = 0; begin < shape.frames; begin += pieceFrames) {
        const FrameRange range{begin, std::min(shape.frames, begin + pieceFrames)};
        const View piece{samples.data(), range.size(), shape.rows, range};
        source.read(piece);
        writer.write(piece);
        // Taking the GIL for each piece would wait on other threads too often.
        if (range.end % (64 * pieceFrames) == 0)
            checkSignals();
    }
    writer.finish();
}

// Both also give the number of samples that were clipped.
std::int64_t saveAudio(nb::handle samples, int rate, nb::handle file, nb::handle encoding) {
    const ClipArgument clip(samples, rate);
    const std::string name = bytesOf(file);
    AudioWriter writer(name, containerFor(name), encodingOf(encoding));
    const WithoutGil released;
    writeAll(*clip.samples(), writer);
    writer.commit();
    return writer.clippedSamples();
}

nb::tuple encodeAudio(nb::handle samples, int rate, nb::handle format, nb::handle encoding) {
    const std::string name = "the encoded audio";
    const ClipArgument clip(samples, rate);
    AudioWriter writer(name, containerNamed(bytesOf(format)), encodingOf(encoding));
    writer.keepInMemory();
    {
        const WithoutGil released;
        writeAll(*clip.samples(), writer);
    }
    struct stat status {};
    if (fstat(writer.descriptor(), &status) != 0)
        throw writeError(name);
    const nb::object contents = nb::steal(PyBytes_FromStringAndSize(nullptr, status.st_size));
    if (!contents.is_valid())
        throw nb::python_error();
    char* const bytes = PyBytes_AsString(contents.ptr());
    for (off_t done = 0; done < status.st_size;) {
        const ssize_t got = pread(writer.descriptor(), bytes + done, std::size_t(status.st_size - done), done);
        if (got <= 0)
            throw writeError(name);
        done += got;
    }
    return nb::make_tuple(contents, writer.clippedSamples());
}

} // namespace

void bindEncoding(nb::module_& module) {
    module.def("write_file",
               [](nb::handle file, nb::handle contents) { writeWholeFile(bytesOf(file), bytesOf(contents)); });
    module.def("save_audio", saveAudio, "samples"_a, "rate"_a, "file"_a, "encoding"_a.none());
    module.def("encode_audio", encodeAudio, "samples"_a, "rate"_a, "format"_a, "encoding"_a.none());
}

} // namespace sonoloom::python
