#include "core/audio/codecs/index_cache.h"

#include "core/base/fork_safety.h"

#include <chrono>
#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <tuple>
#include <unistd.h>

namespace sonoloom {
namespace {

class IndexCache {
public:
    // A stamp leaves out the device, so the fingerprint tells files on different disks apart.
    using Key = std::tuple<FileStamp, std::uint64_t, std::type_index>;

    // Never destroyed, because a thread may still be reading audio while the process exits.
    static IndexCache& instance() {
        const ForkGuard guard;
        static auto* const cache = new IndexCache;
        return *cache;
    }

    // Null if the caller is to build the index, and then it must call finish().
    SharedIndex findOrClaim(const Key& key, const InputFile& file) {
        // This polls, because a condition variable keeps the waiters that a forked child does not have.
        for (;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
            file.requireNoFailedRead();
            const std::lock_guard lock(m_mutex);
            if (const auto found = m_places.find(key); found != m_places.end()) {
                m_entries.splice(m_entries.begin(), m_entries, found->second);
                return found->second->index;
            }
            // A claim from before a fork belongs to a thread that will never finish it here.
            if (pid_t& builder = m_builders[key]; builder != getpid()) {
                builder = getpid();
                return nullptr;
            }
        }
    }

    void finish(const Key& key, const SharedIndex& index) {
        // The nodes of the list and the map, and the pointer's count.
        constexpr std::size_t bookkeepingBytes = 256;
        const std::lock_guard lock(m_mutex);
        m_builders.erase(key);
        if (!index || index->bytes() + bookkeepingBytes > mostIndexBytes)
            return;
        m_entries.push_front({key, index, index->bytes() + bookkeepingBytes});
        m_places.emplace(key, m_entries.begin());
        for (m_bytes += m_entries.front().bytes; m_bytes > mostIndexBytes; m_entries.pop_back()) {
            m_bytes -= m_entries.back().bytes;
            m_places.erase(m_entries.back().key);
        }
    }

private:
    struct Entry {
        Key key;
        SharedIndex index;
        std::size_t bytes = 0;
    };

    ProcessMutex m_mutex;
    std::list<Entry> m_entries; // The most recently used first.
    std::map<Key, std::list<Entry>::iterator> m_places;
    std::map<Key, pid_t> m_builders;
    std::size_t m_bytes = 0;
};

} // namespace

SharedIndex cachedIndex(const InputFile& file, std::type_index kind, const std::function<SharedIndex()>& build) {
    // A smaller file is quick to index, and a corpus of them would push out the indexes that matter.
    constexpr std::int64_t smallestFileBytes = 64 * kibibyte;
    if (file.size() < smallestFileBytes || !file.isSettled())
        return build();
    IndexCache& cache = IndexCache::instance();
    const IndexCache::Key key{file.stamp(), file.fingerprint(), kind};
    SharedIndex index = cache.findOrClaim(key, file);
    if (index)
        return index;
    try {
        index = build();
        // A library takes a read that failed or was stopped for the end of the file.
        file.requireNoFailedRead();
    } catch (...) {
        cache.finish(key, nullptr);
        throw;
    }
    cache.finish(key, index);
    return index;
}

} // namespace sonoloom
