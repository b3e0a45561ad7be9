// A clip as Python passes it: a file's name as bytes; an array; a tuple of an array and its own rate, or of a file's
// contents and a name; or None.
#pragma once

#include "app/python/native/binding.h"
#include "core/base/owned.h"
#include "core/batch/clip_input.h"

namespace sonoloom::python {

// Make and destroy it under the GIL; its methods need none. No samples or bytes are copied.
class ClipArgument {
public:
    ClipArgument(nb::handle object, int rate, int lowestRate = lowestFileRate);

    bool isFlat() const { return m_buffer.ndim != 2; }

    // A rough measure of the work: the number of samples, or a file's bytes.
    std::uintmax_t size() const { return m_size; }

    // Null for None. Throws Error.
    std::shared_ptr<SampleSource> open(InputOpener& opener, const Excerpt& part);

    // Turns a file's contents into samples(), which several threads may read at once. Throws Error.
    void decodeBytes(InputOpener& opener, const Excerpt& part);

    // Those of an array; else null.
    const std::shared_ptr<SampleSource>& samples() const { return m_source; }

    // The name of a file on disk; else empty.
    std::string file() const { return m_kind == Kind::File ? m_name : ""; }

    std::vector<std::string> warnings;

private:
    enum class Kind { Samples, File, Bytes };

    void borrowArray(nb::handle object, int rate, int lowestRate);

    Kind m_kind = Kind::Samples;
    std::string m_name;
    std::uintmax_t m_size = 0;
    Py_buffer m_buffer{};
    const Owned<Py_buffer, PyBuffer_Release> m_releasesBuffer{&m_buffer};
    std::shared_ptr<SampleSource> m_source;
};

} // namespace sonoloom::python
