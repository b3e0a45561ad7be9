// Where the files of a tar archive lie in it, so that they can be read in place.
//
// It reads the formats V7, ustar, GNU and PAX. libarchive is not used, since it would bring libxml2, ICU, Nettle and
// five compressors into the wheel for the sake of the headers alone.
#pragma once

#include "core/base/file_stamp.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace sonoloom {

inline constexpr std::int64_t tarBlockBytes = 512;

// Whether the bytes start with a header whose checksum is right.
bool startsWithTarHeader(std::string_view bytes);

// By their endings, in any case: ".tar"; and ".tar.gz", ".tgz" and the like.
bool isTarName(std::string_view name);
bool isCompressedTarName(std::string_view name);

// Why a compressed tar is not read, and the remedy. It is a cause, as badFile() takes one.
std::string compressedTarCause();

// The members are the archive's files and links, in order. Any thread may use it.
class TarIndex {
public:
    struct Member {
        enum class Problem : std::uint8_t { None, CutShort, DeadLink, Sparse };

        std::int64_t offset = 0; // A link has its target's offset and size.
        std::int64_t size = 0;
        std::uint32_t nameStart = 0;
        std::uint32_t repeat = 0; // How many earlier members have the same name.
        std::uint16_t nameBytes = 0;
        Problem problem = Problem::None;

        // A cause, as badFile() takes one; empty if the member can be read.
        std::string_view whyUnreadable() const;
    };

    // Reads only the headers. `file` is named in the FileError for a read that fails.
    TarIndex(int descriptor, const std::string& file);

    const std::vector<Member>& members() const { return m_members; }

    // Relative, and with no part that is empty, "." or "..".
    std::string_view nameOf(const Member& member) const { return {&m_names[member.nameStart], member.nameBytes}; }

    // The same, but for a name that the archive repeats: the second "b.flac" is "~2/b.flac".
    std::string uniqueNameOf(const Member& member) const;

    // By its unique name; null if there is none.
    const Member* find(std::string_view name) const;

    // Why the archive could not be read to its end, as a cause; else empty. The members before that place are listed.
    const std::string& damage() const { return m_damage; }

    // False if not even its first header is one.
    bool isTar() const { return m_isTar; }

    FileStamp stamp() const { return m_stamp; }
    std::size_t bytes() const;

private:
    class Scanner;

    const Member* find(std::string_view name, std::uint32_t repeat) const;

    std::vector<Member> m_members;
    std::string m_names;
    std::vector<std::uint32_t> m_byName; // Places in m_members.
    std::string m_damage;
    bool m_isTar = false;
    FileStamp m_stamp = FileStamp::Unknown;
};

// The index of that open file. The process keeps it for as long as the file is unchanged. Throws FileError.
std::shared_ptr<const TarIndex> cachedTarIndex(int descriptor, const std::string& file);

} // namespace sonoloom
