#include "core/datasets/list_file.h"

#include "core/base/file_error.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <zlib.h>

namespace sonoloom {
namespace {

constexpr const char* optionalAttribute = "user.sonoloom.copied";

} // namespace

// zlib closes the descriptor that it is given, so it gets a copy. In the mode "T" it buffers without compressing.
ListFile::ListFile(const ListRewrite& rewrite, const std::string& name)
    : m_path(rewrite.writable(name.empty() ? rewrite.destination : rewrite.destination.parent_path() / name)),
      m_file(m_path),
      m_stream(gzdopen(fcntl(m_file.descriptor(), F_DUPFD_CLOEXEC, 0), m_path.extension() == ".gz" ? "w" : "wT"),
               gzclose) {
    if (!m_stream)
        throw writeError(m_path);
}

void ListFile::write(std::string_view text) {
    if (gzfwrite(text.data(), 1, text.size(), m_stream.get()) != text.size())
        throw writeError(m_path);
}

void ListFile::commit() {
    if (gzclose(m_stream.release()) != Z_OK)
        throw writeError(m_path);
    m_file.commit();
}

void markAsOptional(const std::filesystem::path& file) {
    lsetxattr(file.c_str(), optionalAttribute, "", 0, 0);
}

bool isMarkedAsOptional(const std::filesystem::path& file) {
    return lgetxattr(file.c_str(), optionalAttribute, nullptr, 0) >= 0;
}

} // namespace sonoloom
