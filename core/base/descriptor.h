// Owns a file descriptor of the operating system's: an open file or a socket.
#pragma once

#include <sys/file.h>
#include <unistd.h>
#include <utility>

namespace sonoloom {

class Descriptor {
public:
    // Takes what open() and its like return, so a negative number means none.
    explicit Descriptor(int number = -1) : m_number(number) {}
    Descriptor(Descriptor&& other) noexcept
        : m_number(std::exchange(other.m_number, -1)), m_locked(std::exchange(other.m_locked, false)) {}
    Descriptor& operator=(Descriptor other) noexcept {
        std::swap(m_number, other.m_number);
        std::swap(m_locked, other.m_locked);
        return *this;
    }
    ~Descriptor() { close(); }

    int get() const { return m_number; }
    explicit operator bool() const { return m_number >= 0; }

    // flock(), until this is closed. False, with errno, if it failed.
    bool lock(int operation) { return m_locked = flock(m_number, operation) == 0; }

    // False, with errno, if closing failed.
    bool close() {
        // Closing alone would leave the lock with any child that was forked meanwhile.
        if (std::exchange(m_locked, false))
            flock(m_number, LOCK_UN);
        return m_number < 0 || ::close(std::exchange(m_number, -1)) == 0;
    }

private:
    int m_number;
    bool m_locked = false;
};

} // namespace sonoloom
