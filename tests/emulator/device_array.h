// An array on the emulated card, for tests that link the emulator itself.
#pragma once

#include "tests/emulator/other_library.h"

template <class Value>
class DeviceArray {
public:
    explicit DeviceArray(const std::vector<Value>& values)
        : m_size(values.size()), m_data(static_cast<Value*>(sonoloomEmulatorAllocate(bytes()))) {
        sonoloomEmulatorCopy(m_data, values.data(), bytes(), true);
    }

    explicit DeviceArray(std::size_t size) : DeviceArray(std::vector<Value>(size)) {}
    DeviceArray(const DeviceArray&) = delete;
    ~DeviceArray() { sonoloomEmulatorRelease(m_data); }

    Value* data() const { return m_data; }
    std::size_t bytes() const { return m_size * sizeof(Value); }

    // Runs the default stream, and what that waits for.
    std::vector<Value> values() const {
        std::vector<Value> copy(m_size);
        sonoloomEmulatorCopy(copy.data(), m_data, bytes(), true);
        return copy;
    }

private:
    std::size_t m_size;
    Value* m_data;
};
