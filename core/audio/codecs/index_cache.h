// Remembers what a pass over a whole file found, so that opening the file again takes no second pass.
#pragma once

#include "core/audio/codecs/input_file.h"
#include "core/base/text.h"

#include <cstddef>
#include <functional>
#include <memory>
#include <typeindex>

namespace sonoloom {

// For all files of the process together. The least recently used indexes are dropped first.
inline constexpr std::size_t mostIndexBytes = 16 * mebibyte;

class FileIndex {
public:
    virtual ~FileIndex() = default;
    virtual std::size_t bytes() const = 0;
};

using SharedIndex = std::shared_ptr<const FileIndex>;

// Any thread may call this, and so may a forked child. Of the threads that want one index, one calls `build` and the
// others wait, until the file's stop token ends the wait with Cancelled. Nothing is kept if `build` returns null.
SharedIndex cachedIndex(const InputFile& file, std::type_index kind, const std::function<SharedIndex()>& build);

// The same for a `build` that returns a pointer to an Index.
template <class Index>
std::shared_ptr<const Index> indexOnce(const InputFile& file, const std::function<SharedIndex()>& build) {
    return std::static_pointer_cast<const Index>(cachedIndex(file, typeid(Index), build));
}

} // namespace sonoloom
