// A local socket between a process that writes a trace and its worker processes. Both must be the same user's.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <sys/types.h>
#include <sys/un.h>
#include <utility>
#include <vector>

namespace sonoloom {

// It lies in Linux's abstract namespace, so it leaves no file, and no other machine can reach it.
class RelaySocket {
public:
    static sockaddr_un addressOf(pid_t listener);

    // Each gives nothing if it fails.
    static std::optional<RelaySocket> listen();
    std::optional<RelaySocket> accept() const;

    // A socket that fails to connect may try again, which is much quicker than making another.
    static RelaySocket unconnected();
    bool connect(const sockaddr_un& address) const;

    // For a forked child, whose copy of the listening socket would stop the parent from listening again.
    static void closeInheritedListener();

    RelaySocket(RelaySocket&& other) noexcept
        : m_descriptor(std::exchange(other.m_descriptor, -1)), m_received(std::move(other.m_received)) {}
    ~RelaySocket();

    int descriptor() const { return m_descriptor; }

    bool isWithOwnUser() const;

    // False once the other end has gone. It does not wait.
    bool isConnected() const;

    // False if the listener has gone, or has not read for some seconds.
    bool send(std::span<const std::uint8_t> message) const;

    // Adds the whole messages that have come, without waiting. False once the other end has gone.
    bool receive(std::vector<std::vector<std::uint8_t>>& messages);

private:
    explicit RelaySocket(int descriptor) : m_descriptor(descriptor) {}

    int m_descriptor;
    std::vector<std::uint8_t> m_received; // The start of a message.
};

} // namespace sonoloom
