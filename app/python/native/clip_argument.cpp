#include "app/python/native/clip_argument.h"

#include "app/python/native/host_array.h"
#include "core/base/error.h"

#include <fmt/core.h>

#include <bit>

namespace sonoloom::python {

Shape checkedShape(std::int64_t rows, Frames frames, int rate, int lowestRate) {
    constexpr int usualChannels = 8;
    if (rate < lowestRate || rate > highestFileRate)
        throw UsageError(fmt::format("An array needs a sample_rate from {} to {}.", lowestRate, highestFileRate));
    if (rows < 1 || rows > mostFileChannels || (rows > usualChannels && rows > frames))
        throw UsageError(fmt::format("The shape is ({}, {}), and the layout must be (channels, frames), with 1 to {} "
                                     "channels. If it is (frames, channels), pass samples.T.",
                                     rows, frames, mostFileChannels));
    return {int(rows), frames, rate};
}

void checkDimensions(std::size_t count) {
    if (count != 1 && count != 2)
        throw UsageError(fmt::format("A clip is (frames,) or (channels, frames), and this has {} dimensions.", count));
}

ClipArgument::ClipArgument(nb::handle object, int rate, int lowestRate) {
    if (PyBytes_Check(object.ptr())) {
        m_kind = Kind::File;
        m_name = bytesOf(object);
        std::error_code unknown;
        m_size = std::min<std::uintmax_t>(std::filesystem::file_size(m_name, unknown), gibibyte);
    } else if (PyTuple_Check(object.ptr()) && nb::isinstance<int>(object[1])) {
        borrowArray(object[0], nb::cast<int>(object[1]), lowestRate);
    } else if (PyTuple_Check(object.ptr())) {
        m_kind = Kind::Bytes;
        m_name = bytesOf(object[1]);
        if (PyObject_GetBuffer(nb::object(object[0]).ptr(), &m_buffer, PyBUF_SIMPLE) != 0)
            throw nb::python_error();
        m_size = std::uintmax_t(m_buffer.len);
    } else if (!object.is_none()) {
        borrowArray(object, rate, lowestRate);
    }
}

std::shared_ptr<SampleSource> ClipArgument::open(InputOpener& opener, const Excerpt& part) {
    if (m_kind == Kind::Samples)
        return m_source;
    const TimedScope opening(Stage::Decoding);
    const std::string_view contents(static_cast<const char*>(m_buffer.buf), std::size_t(m_buffer.len));
    ClipInput input = m_kind == Kind::Bytes ? openEncodedInput(contents, m_name, part, opener.stopToken())
                                            : opener.open(m_name, part, -1);
    warnings = std::move(input.warnings);
    return input.source;
}

void ClipArgument::decodeBytes(InputOpener& opener, const Excerpt& part) {
    if (m_kind != Kind::Bytes)
        return;
    const std::shared_ptr<SampleSource> encoded = open(opener, part);
    const auto audio = std::make_shared<Audio>(encoded->shape(), encoded->channelMask());
    encoded->read(audio->view());
    m_source = std::make_shared<MemorySource>(audio);
    m_kind = Kind::Samples;
}

void ClipArgument::borrowArray(nb::handle object, int rate, int lowestRate) {
    if (PyObject_GetBuffer(object.ptr(), &m_buffer, PyBUF_RECORDS_RO) != 0)
        throw nb::python_error();
    std::string_view format = m_buffer.format;
    if (format.starts_with('=') || format.starts_with(std::endian::native == std::endian::little ? '<' : '>'))
        format.remove_prefix(1);
    if (format != "f" && format != "d" && format != "h")
        throw nb::type_error(fmt::format("Samples must be float32, float64 or int16, and these are {}.",
                                         nb::str(nb::handle(object.attr("dtype"))).c_str())
                                 .c_str());
    checkDimensions(std::size_t(m_buffer.ndim));
    const int last = m_buffer.ndim - 1;
    const HostArray::Layout layout{static_cast<const std::byte*>(m_buffer.buf), format[0], m_buffer.strides[0],
                                   m_buffer.strides[last]};
    const Shape shape = checkedShape(isFlat() ? 1 : m_buffer.shape[0], m_buffer.shape[last], rate, lowestRate);
    m_source = std::make_shared<HostArray>(layout, shape);
    m_size = std::uintmax_t(shape.rows * shape.frames);
}

} // namespace sonoloom::python
