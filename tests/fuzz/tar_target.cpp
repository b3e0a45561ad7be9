// Tar shards: every member that is listed lies in the file and is found by its name, and what is written reads back.
#include "core/base/atomic_file.h"
#include "core/base/stored_file.h"
#include "core/base/tar_writer.h"
#include "core/datasets/tar_shard.h"
#include "tests/fuzz/target.h"

#include <fmt/core.h>

#include <numeric>

namespace sonoloom::fuzz {
namespace {

// A damaged header almost never has the right checksum, which would hide all that lies behind that check.
void mendChecksums(std::string& tar) {
    for (std::size_t start = 0; start + tarBlockBytes <= tar.size(); start += tarBlockBytes)
        if (tar.compare(start + 257, 5, "ustar") == 0) {
            tar.replace(start + 148, 8, 8, ' ');
            const std::string_view header(&tar[start], tarBlockBytes);
            const int sum = std::accumulate(header.begin(), header.end(), 0, [](int before, char byte) {
                return before + static_cast<unsigned char>(byte);
            });
            tar.replace(start + 148, 7, fmt::format("{:07o}", sum));
        }
}

void requireWrittenAlike(const TarIndex& index, std::string_view tar) {
    AtomicFile copy(scratchFolder() / "copy.tar");
    TarWriter writer(copy.descriptor(), 0, "copy.tar");
    for (const TarIndex::Member& member : index.members())
        writer.add(index.nameOf(member), tar.substr(std::size_t(member.offset), std::size_t(member.size)));
    writer.finish();
    const TarIndex again(copy.descriptor(), "copy.tar");
    require(again.damage().empty() && again.members().size() == index.members().size(), "a written tar reads back");
    for (std::size_t place = 0; place < index.members().size(); ++place)
        require(again.nameOf(again.members()[place]) == index.nameOf(index.members()[place]) &&
                    again.members()[place].size == index.members()[place].size,
                "a written member keeps its name and size");
}

bool run(std::string_view bytes) {
    std::string tar(bytes);
    mendChecksums(tar);
    const std::string file = writeScratch("a.tar", tar);
    const TarIndex index(StoredFile::open(file).descriptor.get(), file);
    for (const TarIndex::Member& member : index.members()) {
        require(index.find(index.uniqueNameOf(member)) == &member, "a member is found by its name");
        require(!member.whyUnreadable().empty() || member.offset + member.size <= std::ssize(tar),
                "a member lies in its archive");
    }
    if (!index.damage().empty())
        return false;
    requireWrittenAlike(index, tar);
    std::set<std::string> keys;
    webDatasetLayout.read(ListInput(file), [&](ListedClip&& clip) {
        require(keys.insert(clip.id).second, "each example has a key of its own", clip.id);
    });
    return true;
}

std::string entry(std::string_view name, char type, std::string content, std::string_view target = "") {
    std::string header(tarBlockBytes, '\0');
    header.replace(0, name.size(), name);
    header.replace(124, 11, fmt::format("{:011o}", content.size()));
    header.replace(156, 1 + target.size(), type + std::string(target));
    header.replace(257, 5, "ustar");
    content.resize(content.size() + -content.size() % tarBlockBytes);
    return header + content;
}

std::vector<std::string> seeds() {
    const std::string end(tarBlockBytes, '\0');
    return {entry("./d/", '5', "") + entry("./d/a.wav", '0', "RIFF") + entry("./d/a.txt", '0', "words") + end,
            entry("a.flac", '0', "fLaC") + entry("a.flac", '0', "") + entry("~2/a.flac", '0', "") + end,
            entry("x", 'x', "16 path=d/a.wav\n10 size=4\n") + entry("a", '0', "RIFF") + end,
            entry("l", 'L', std::string(120, 'a') + ".mp3") + entry("a", '0', "ID3") + end,
            entry("a.wav", '0', "RIFF") + entry("b.wav", '1', "", "a.wav") + entry("d/c.wav", '2', "", "../b.wav") +
                end};
}

} // namespace

const Target tarTarget{run, seeds};

} // namespace sonoloom::fuzz
