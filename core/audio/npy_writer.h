// Writes a signal as a NumPy array file that appears whole or not at all.
#pragma once

#include "core/base/atomic_file.h"
#include "core/ops/samples.h"

#include <optional>

namespace sonoloom {

// The array is float32, of shape (rows, frames). It is stored frame by frame, which NumPy calls Fortran order, so it
// is written as it is made and a span of time is one piece of the file. A failing disk is StorageError.
class NpyWriter final : public SampleSink {
public:
    static constexpr std::string_view extension = ".npy";

    explicit NpyWriter(std::filesystem::path file) : m_name(std::move(file)) {}

    void begin(const Shape& shape) override;
    void write(const View& samples) override;
    void commit();

    // The open file, for a caller that copies its bytes and does not commit it.
    int descriptor() const { return m_file ? m_file->descriptor() : -1; }

    // A checksum of the values. It does not depend on how they were cut into ranges.
    std::uint32_t checksum() const { return m_checksum; }

private:
    std::filesystem::path m_name;
    std::optional<AtomicFile> m_file;
    Frames m_framesLeft = 0;
    std::uint32_t m_checksum = 0;
};

} // namespace sonoloom
