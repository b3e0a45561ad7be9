#include "core/base/tar_index.h"

#include "core/base/file_error.h"
#include "core/base/fork_safety.h"
#include "core/base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <list>
#include <map>
#include <numeric>
#include <optional>
#include <sys/stat.h>
#include <unistd.h>
#include <unordered_map>

namespace sonoloom {
namespace {

using namespace std::string_view_literals;

std::string_view upToZero(std::string_view field) {
    return field.substr(0, field.find('\0'));
}

std::optional<std::int64_t> wholeNumberIn(std::string_view digits, int base) {
    std::int64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
    return error == std::errc() && end == digits.data() + digits.size() && value >= 0 ? std::optional(value)
                                                                                      : std::nullopt;
}

// Octal digits, or GNU's base 256, which the first byte announces.
std::optional<std::int64_t> tarNumberIn(std::string_view field) {
    if (field.front() == '\x80') {
        std::int64_t value = 0;
        for (const char byte : field.substr(1)) {
            if (value >> 54 != 0)
                return std::nullopt;
            value = value << 8 | static_cast<unsigned char>(byte);
        }
        return value;
    }
    field = upToZero(field);
    field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
    return field.empty() ? 0 : wholeNumberIn(field.substr(0, field.find(' ')), 8);
}

// ".." takes back the part before it, and is dropped at the start, as tar drops it.
std::string normalMemberName(std::string_view name) {
    std::string normal;
    for (std::size_t start = 0; start < name.size();) {
        const std::string_view part = name.substr(start, name.find('/', start) - start);
        start += part.size() + 1;
        if (part == "..")
            normal.resize(normal.find('/') == std::string::npos ? 0 : normal.rfind('/'));
        else if (!part.empty() && part != ".")
            normal.append(normal.empty() ? "" : "/").append(part);
    }
    return normal;
}

bool startsCompressed(std::string_view bytes) {
    return std::ranges::any_of(std::array{"\x1f\x8b"sv, "BZh"sv, "\xfd\x37zXZ"sv, "\x28\xb5\x2f\xfd"sv},
                               [&](std::string_view start) { return bytes.starts_with(start); });
}

class TarIndexCache {
public:
    // Never destroyed, because a thread may still be reading audio while the process exits.
    static TarIndexCache& instance() {
        const ForkGuard guard;
        static auto* const cache = new TarIndexCache;
        return *cache;
    }

    std::shared_ptr<const TarIndex> find(const std::string& file, FileStamp stamp) {
        const std::lock_guard lock(m_mutex);
        const auto found = m_places.find(file);
        if (found == m_places.end() || found->second->second->stamp() != stamp)
            return nullptr;
        m_entries.splice(m_entries.begin(), m_entries, found->second);
        return found->second->second;
    }

    void add(const std::string& file, const std::shared_ptr<const TarIndex>& index) {
        // Noises are drawn from all the shards of a bank in turn, so this has room for some millions of members.
        constexpr std::size_t mostBytes = 256 * mebibyte;
        const std::lock_guard lock(m_mutex);
        remove(file);
        while (!m_entries.empty() && m_bytes + index->bytes() > mostBytes)
            remove(m_entries.back().first);
        m_places[file] = m_entries.emplace(m_entries.begin(), file, index);
        m_bytes += index->bytes();
    }

private:
    using Entries = std::list<std::pair<std::string, std::shared_ptr<const TarIndex>>>;

    void remove(const std::string& file) {
        if (const auto place = m_places.extract(file)) {
            m_bytes -= place.mapped()->second->bytes();
            m_entries.erase(place.mapped());
        }
    }

    ProcessMutex m_mutex;
    Entries m_entries; // The most recently used first.
    std::unordered_map<std::string, Entries::iterator> m_places;
    std::size_t m_bytes = 0;
};

} // namespace

class TarIndex::Scanner {
public:
    Scanner(TarIndex& index, int descriptor, const std::string& file, std::int64_t size)
        : m_index(index), m_descriptor(descriptor), m_file(file), m_size(size) {}

    // Gives the damage.
    std::string readHeaders() {
        // tar pads its end to a multiple of 10 KiB, or of what its user chose.
        constexpr std::int64_t mostZeroBytes = 4 * mebibyte;
        std::int64_t zeroBytes = 0;
        // Archives that were concatenated go on after the zeros that end the first.
        while (m_position < m_size) {
            const std::string header = bytesAt(m_position, tarBlockBytes);
            if (!header.empty() && header.find_first_not_of('\0') == std::string::npos) {
                m_position += tarBlockBytes;
                if ((zeroBytes += tarBlockBytes) > mostZeroBytes)
                    return fmt::format("it holds only zeros from byte {}, as an unfinished download does",
                                       m_position - zeroBytes);
                continue;
            }
            if (!startsWithTarHeader(header))
                return m_position == 0 ? (startsCompressed(header) ? compressedTarCause() : "it is not a tar archive")
                       : std::ssize(header) < tarBlockBytes ? cutShort()
                                                            : damagedAt(m_position);
            m_index.m_isTar = true;
            zeroBytes = 0;
            if (std::string damage = readEntry(header); !damage.empty())
                return damage;
        }
        return m_size == 0 ? "it is empty" : zeroBytes == 0 ? cutShort() : "";
    }

    // Call it once the names are sorted.
    void followLinks() {
        constexpr int mostLinksInARow = 8;
        std::vector<Member>& members = m_index.m_members;
        for (const auto& [place, name] : m_links) {
            const Member* target = &members[place];
            for (int links = 0; target != nullptr && links < mostLinksInARow; ++links)
                if (const auto link = m_links.find(std::size_t(target - members.data())); link != m_links.end())
                    target = targetOf(link->first, link->second);
            if (target != nullptr && target->problem == Member::Problem::None) {
                members[place].offset = target->offset;
                members[place].size = target->size;
                members[place].problem = Member::Problem::None;
            }
        }
    }

private:
    // What the entries before a header say in its place.
    struct Overrides {
        std::optional<std::string> name;
        std::optional<std::string> target;
        std::optional<std::int64_t> size;
        bool isSparse = false;
    };

    std::string cutShort() const { return fmt::format("it is cut short at byte {}", m_size); }
    static std::string damagedAt(std::int64_t place) { return fmt::format("its header at byte {} is damaged", place); }

    std::string bytesAt(std::int64_t offset, std::int64_t count) const {
        std::string bytes(std::size_t(count), '\0');
        std::size_t done = 0;
        for (ssize_t got = 1; got != 0 && done < bytes.size(); done += std::size_t(std::max<ssize_t>(got, 0)))
            if (got = pread(m_descriptor, &bytes[done], bytes.size() - done, offset + std::int64_t(done));
                got < 0 && errno != EINTR)
                throw readError(m_file);
        bytes.resize(done);
        return bytes;
    }

    // Of several members with that name, the last one before the link.
    const Member* targetOf(std::size_t link, const std::string& name) const {
        const auto after = std::ranges::lower_bound(
            m_index.m_byName, std::pair(std::string_view(name), link), {},
            [this](std::size_t place) { return std::pair(m_index.nameOf(m_index.m_members[place]), place); });
        if (after != m_index.m_byName.begin() && m_index.nameOf(m_index.m_members[after[-1]]) == name)
            return &m_index.m_members[after[-1]];
        return m_index.find(name, 0);
    }

    // Each record is "LENGTH KEY=VALUE\n". False if one is not.
    bool readPaxRecords(std::string_view records) {
        while (!records.empty() && records.front() != '\0') {
            const std::size_t space = records.find(' ');
            const std::size_t sign = records.find('=');
            const auto length = std::size_t(wholeNumberIn(records.substr(0, space), 10).value_or(0));
            if (length == 0 || length > records.size() || sign >= length - 1 || space > sign)
                return false;
            const std::string_view key = records.substr(space + 1, sign - space - 1);
            const std::string_view value = records.substr(sign + 1, length - sign - 2);
            m_next.isSparse = m_next.isSparse || key.starts_with("GNU.sparse.");
            if (key == "path" || key == "GNU.sparse.name")
                m_next.name = upToZero(value);
            else if (key == "linkpath")
                m_next.target = upToZero(value);
            else if (key == "size" && !(m_next.size = wholeNumberIn(value, 10)))
                return false;
            records.remove_prefix(length);
        }
        return true;
    }

    std::string readEntry(std::string_view header) {
        const std::int64_t place = m_position;
        const char type = header[156];
        const bool describesNext = "xXLK"sv.find(type) != std::string_view::npos;
        std::optional<std::int64_t> size =
            m_next.size && !describesNext ? m_next.size : tarNumberIn(header.substr(124, 12));
        if (!size || (describesNext && *size > std::int64_t{mebibyte}))
            return damagedAt(place);
        // Links, devices and folders have no content, whatever size they state.
        if (type >= '1' && type <= '6')
            size = 0;
        m_position += tarBlockBytes;
        // The map of a sparse file in GNU's old format goes on in further blocks.
        for (bool goesOn = type == 'S' && header[482] != '\0'; goesOn; m_position += tarBlockBytes)
            goesOn = bytesAt(m_position + 504, 1) == "\1";
        const Member content{.offset = m_position,
                             .size = *size,
                             .problem =
                                 *size > m_size - m_position ? Member::Problem::CutShort : Member::Problem::None};
        if (!describesNext && !addMember(header, content))
            return fmt::format("the name at byte {} is too long", place);
        if (content.problem == Member::Problem::CutShort)
            return cutShort();
        m_position += (*size + tarBlockBytes - 1) / tarBlockBytes * tarBlockBytes;
        if (type == 'L' || type == 'K')
            (type == 'L' ? m_next.name : m_next.target) = upToZero(bytesAt(content.offset, content.size));
        else if (describesNext && !readPaxRecords(bytesAt(content.offset, content.size)))
            return damagedAt(place);
        return {};
    }

    // False if its name cannot be kept.
    bool addMember(std::string_view header, Member member) {
        const char type = header[156];
        const Overrides given = std::exchange(m_next, {});
        // GNU's own format keeps times where ustar has the start of a long name.
        const std::string prefix(header.substr(257, 6) == "ustar\0"sv ? upToZero(header.substr(345, 155)) : "");
        const std::string written = given.name.value_or(prefix + '/' + std::string(upToZero(header.substr(0, 100))));
        const std::string name = normalMemberName(written);
        if ("\0000127S"sv.find(type) == std::string_view::npos || written.ends_with('/') || name.empty())
            return true;
        if (name.size() > std::numeric_limits<std::uint16_t>::max() ||
            m_index.m_names.size() > std::numeric_limits<std::uint32_t>::max())
            return false;
        if (type == '1' || type == '2') {
            const std::string target = given.target.value_or(std::string(upToZero(header.substr(157, 100))));
            const std::string path = type == '1' ? target : name.substr(0, name.rfind('/') + 1) + target;
            const bool leadsOut = type == '2' && (target.starts_with('/') ||
                                                  normalMemberName("top/" + path) != "top/" + normalMemberName(path));
            m_links[m_index.m_members.size()] = leadsOut ? "" : normalMemberName(path);
            member.problem = Member::Problem::DeadLink;
        } else if (type == 'S' || given.isSparse) {
            member.problem = Member::Problem::Sparse;
        }
        member.nameStart = std::uint32_t(m_index.m_names.size());
        member.nameBytes = std::uint16_t(name.size());
        m_index.m_names += name;
        m_index.m_members.push_back(member);
        return true;
    }

    TarIndex& m_index;
    int m_descriptor;
    const std::string& m_file;
    std::int64_t m_size;
    std::int64_t m_position = 0;
    Overrides m_next;
    std::map<std::size_t, std::string> m_links; // The names of their targets, by their places among the members.
};

bool startsWithTarHeader(std::string_view bytes) {
    constexpr std::size_t sumStart = 148;
    constexpr std::size_t sumBytes = 8;
    if (std::ssize(bytes) < tarBlockBytes)
        return false;
    // The sum counts its own field as spaces. Some old programs added signed bytes.
    std::int64_t sum = 0;
    std::int64_t signedSum = 0;
    for (std::size_t place = 0; place < tarBlockBytes; ++place) {
        const char byte = place >= sumStart && place < sumStart + sumBytes ? ' ' : bytes[place];
        sum += static_cast<unsigned char>(byte);
        signedSum += static_cast<signed char>(byte);
    }
    const std::int64_t stated = tarNumberIn(bytes.substr(sumStart, sumBytes)).value_or(0);
    return stated > 0 && (stated == sum || stated == signedSum);
}

bool isTarName(std::string_view name) {
    return name.size() > 4 && lowerCase(name.substr(name.size() - 4)) == ".tar";
}

bool isCompressedTarName(std::string_view name) {
    const std::string lower = lowerCase(name);
    return std::ranges::any_of(std::array{".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst"},
                               [&](const char* ending) { return lower.ends_with(ending); });
}

std::string compressedTarCause() {
    return "it is a compressed archive, whose members cannot be read in place; make a plain tar of it, as with "
           "\"gzip -dc NAME.tar.gz > NAME.tar\", or likewise with bzip2, xz or zstd";
}

std::string_view TarIndex::Member::whyUnreadable() const {
    switch (problem) {
    case Problem::CutShort:
        return "the archive ends within it";
    case Problem::DeadLink:
        return "it is a link to a file that the archive does not hold; pack it again with \"tar --dereference\"";
    case Problem::Sparse:
        return "it is stored as a sparse file, which cannot be read in place; pack it again without \"--sparse\"";
    case Problem::None:
        break;
    }
    return {};
}

TarIndex::TarIndex(int descriptor, const std::string& file) {
    struct stat status {};
    if (fstat(descriptor, &status) != 0)
        throw readError(file);
    m_stamp = stampOf(status);
    Scanner scanner(*this, descriptor, file, status.st_size);
    m_damage = scanner.readHeaders();
    m_members.shrink_to_fit();
    m_names.shrink_to_fit();
    m_byName.resize(m_members.size());
    std::iota(m_byName.begin(), m_byName.end(), 0);
    std::ranges::sort(m_byName, {}, [this](std::uint32_t place) { return std::pair(nameOf(m_members[place]), place); });
    for (std::size_t rank = 1; rank < m_byName.size(); ++rank)
        if (const Member& before = m_members[m_byName[rank - 1]]; nameOf(before) == nameOf(m_members[m_byName[rank]]))
            m_members[m_byName[rank]].repeat = before.repeat + 1;
    scanner.followLinks();
}

std::string TarIndex::uniqueNameOf(const Member& member) const {
    if (member.repeat == 0)
        return std::string(nameOf(member));
    // The archive may itself hold a folder of that name.
    std::string name = fmt::format("~{}/{}", member.repeat + 1, nameOf(member));
    while (find(name, 0) != nullptr)
        name.insert(0, 1, '~');
    return name;
}

const TarIndex::Member* TarIndex::find(std::string_view name, std::uint32_t repeat) const {
    const auto first =
        std::ranges::lower_bound(m_byName, name, {}, [this](std::uint32_t place) { return nameOf(m_members[place]); });
    if (m_byName.end() - first <= std::ptrdiff_t{repeat} || nameOf(m_members[first[repeat]]) != name)
        return nullptr;
    return &m_members[first[repeat]];
}

const TarIndex::Member* TarIndex::find(std::string_view name) const {
    const std::string normal = normalMemberName(name);
    if (const Member* member = find(normal, 0))
        return member;
    const std::size_t digits = normal.find_first_not_of('~');
    const std::size_t slash = normal.find('/');
    if (digits == 0 || slash == std::string::npos)
        return nullptr;
    const std::int64_t number = wholeNumberIn(normal.substr(digits, slash - digits), 10).value_or(0);
    return number >= 2 && number <= std::ssize(m_members) ? find(normal.substr(slash + 1), std::uint32_t(number - 1))
                                                          : nullptr;
}

std::size_t TarIndex::bytes() const {
    return kibibyte + m_members.size() * (sizeof(Member) + sizeof(std::uint32_t)) + m_names.size();
}

std::shared_ptr<const TarIndex> cachedTarIndex(int descriptor, const std::string& file) {
    struct stat status {};
    if (fstat(descriptor, &status) != 0)
        throw readError(file);
    std::shared_ptr<const TarIndex> index = TarIndexCache::instance().find(file, stampOf(status));
    if (index)
        return index;
    const bool mayBeKept = isSettled(status);
    index = std::make_shared<const TarIndex>(descriptor, file);
    if (mayBeKept && index->stamp() == stampOf(status))
        TarIndexCache::instance().add(file, index);
    return index;
}

} // namespace sonoloom
