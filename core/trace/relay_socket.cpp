#include "core/trace/relay_socket.h"

#include "core/base/fork_safety.h"

#include <fmt/core.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>

namespace sonoloom {
namespace {

using MessageLength = std::uint32_t;

std::atomic<int> listeningDescriptor = -1;

} // namespace

// The address names the pid namespace too: containers may share the socket namespace and reuse each other's pids.
sockaddr_un RelaySocket::addressOf(pid_t listener) {
    struct stat processes {};
    stat("/proc/self/ns/pid", &processes);
    sockaddr_un address{.sun_family = AF_UNIX};
    fmt::format_to_n(&address.sun_path[1], sizeof address.sun_path - 1, "sonoloom-trace-{}-{}", processes.st_ino,
                     listener);
    return address;
}

std::optional<RelaySocket> RelaySocket::listen() {
    RelaySocket own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const sockaddr_un address = addressOf(getpid());
    if (bind(own.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::listen(own.descriptor(), SOMAXCONN) != 0)
        return std::nullopt;
    listeningDescriptor = own.descriptor();
    return own;
}

void RelaySocket::closeInheritedListener() {
    if (const int descriptor = listeningDescriptor.exchange(-1); descriptor >= 0)
        close(descriptor);
}

RelaySocket RelaySocket::unconnected() {
    constexpr timeval longestWait{.tv_sec = 5};
    RelaySocket own(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    setsockopt(own.descriptor(), SOL_SOCKET, SO_SNDTIMEO, &longestWait, sizeof longestWait);
    return own;
}

bool RelaySocket::connect(const sockaddr_un& address) const {
    return ::connect(descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
}

std::optional<RelaySocket> RelaySocket::accept() const {
    for (;;) {
        RelaySocket accepted(accept4(descriptor(), nullptr, nullptr, SOCK_CLOEXEC));
        if (!accepted.m_descriptor)
            return std::nullopt;
        if (accepted.peerIsSameUser())
            return accepted;
    }
}

// A forked child has a copy of the descriptor, so closing alone would leave the connection open.
RelaySocket::~RelaySocket() {
    if (!m_descriptor)
        return;
    // A child that was forked between the next steps would keep the listener's address taken.
    const ForkGuard guard;
    if (listeningDescriptor == descriptor())
        listeningDescriptor = -1;
    shutdown(descriptor(), SHUT_RDWR);
    m_descriptor.close();
}

bool RelaySocket::isConnected() const {
    // poll() reports a hang-up without being asked.
    pollfd state{.fd = descriptor()};
    return poll(&state, 1, 0) <= 0;
}

bool RelaySocket::peerIsSameUser() const {
    ucred peer{};
    socklen_t size = sizeof peer;
    return getsockopt(descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

bool RelaySocket::send(std::span<const std::uint8_t> message) const {
    const auto length = MessageLength(message.size());
    std::vector<std::uint8_t> framed(sizeof length + length);
    std::memcpy(framed.data(), &length, sizeof length);
    std::memcpy(framed.data() + sizeof length, message.data(), length);
    for (std::span<const std::uint8_t> rest = framed; !rest.empty();) {
        const ssize_t sent = ::send(descriptor(), rest.data(), rest.size(), MSG_NOSIGNAL);
        if (sent >= 0)
            rest = rest.subspan(std::size_t(sent));
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool RelaySocket::receive(std::vector<std::vector<std::uint8_t>>& messages) {
    // This is more than the socket buffers, so one call reads all that was sent before it. The limit stops a busy
    // sender from keeping the call from returning.
    constexpr std::size_t mostBytes = std::size_t{4} << 20;
    std::array<std::uint8_t, 16384> piece{};
    bool isOpen = true;
    for (std::size_t taken = 0; taken < mostBytes;) {
        const ssize_t count = recv(descriptor(), piece.data(), piece.size(), MSG_DONTWAIT);
        if (count <= 0) {
            isOpen = count < 0 && (errno == EAGAIN || errno == EINTR);
            break;
        }
        m_received.insert(m_received.end(), piece.begin(), piece.begin() + count);
        taken += std::size_t(count);
    }
    std::span<const std::uint8_t> rest = m_received;
    for (MessageLength length = 0; rest.size() >= sizeof length; rest = rest.subspan(sizeof length + length)) {
        std::memcpy(&length, rest.data(), sizeof length);
        if (rest.size() < sizeof length + length)
            break;
        messages.emplace_back(rest.begin() + sizeof length, rest.begin() + sizeof length + length);
    }
    m_received = {rest.begin(), rest.end()};
    return isOpen;
}

} // namespace sonoloom
