// A local socket between a process that writes a trace and its worker processes. Both must be the same user's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <sys/types.h>
#include <utility>
#include <vector>

namespace sonoloom {

// It lies in Linux's abstract namespace, so it leaves no file, and no other machine can reach it.
class RelaySocket {
public:
    // Each gives nothing if it fails.
    static std::optional<RelaySocket> listen();
    static std::optional<RelaySocket> connect(pid_t listener);
    std::optional<RelaySocket> accept() const;

    // For a forked child, whose copy of the listening socket would stop the parent from listening again.
    static void closeInheritedListener();

    RelaySocket(RelaySocket&& other) noexcept
        : m_descriptor(std::exchange(other.m_descriptor, -1)), m_received(std::move(other.m_received)) {}
    ~RelaySocket();

    int descriptor() const { return m_descriptor; }

    // False if the listener has gone, or has not read for some seconds.
    bool send(std::span<const std::uint8_t> message) const;

    // Adds the whole messages that have come, without waiting. False once the other end has gone.
    bool receive(std::vector<std::vector<std::uint8_t>>& messages);

private:
    explicit RelaySocket(int descriptor) : m_descriptor(descriptor) {}

    bool isWithOwnUser() const;

    int m_descriptor;
    std::vector<std::uint8_t> m_received; // The start of a message.
};

} // namespace sonoloom
