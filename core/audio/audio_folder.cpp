#include "core/audio/audio_folder.h"

#include "core/audio/codecs/signature.h"
#include "core/base/file_error.h"
#include "core/base/tar_index.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <dirent.h>
#include <set>
#include <sys/stat.h>

namespace sonoloom {
namespace {

// Each extension stands between dots, so that one search finds a whole one.
constexpr std::string_view audioExtensions = ".3gp.aac.ac3.adts.aif.aifc.aiff.amr.ape.au.avi.awb.caf.flac.flv.m4a.m4b."
                                             "m4v.mka.mkv.mov.mp2.mp3.mp4.mpeg.mpg.oga.ogg.ogv.opus.rf64.shn.sph.spx."
                                             "w64.wav.wave.webm.wma.wmv.wv.";
// These are common beside audio, and are not opened to look at their first bytes.
constexpr std::string_view otherExtensions = ".csv.ctm.jpg.json.jsonl.lab.npy.part.png.pt.rttm.textgrid.tsv.txt.";

bool isBatchFolder(const std::vector<std::string>& names) {
    return std::ranges::binary_search(names, "chain.json") && std::ranges::any_of(names, [](const std::string& name) {
               return name.starts_with("manifest.") && name.ends_with(".jsonl");
           });
}

class FolderScanner {
public:
    FolderScanner(const std::filesystem::path& root, std::stop_token stop, bool endsAtAudio = false)
        : m_root((root / "").string()), m_stop(std::move(stop)), m_endsAtAudio(endsAtAudio) {
        std::error_code unknown;
        m_realRoot = (std::filesystem::canonical(root, unknown) / "").string();
    }

    void scan(const std::string& relative, bool skipOutputs) {
        std::vector<std::string> names = namesIn(m_root + relative);
        // A folder's name ends in a slash, so this is also the order of the whole paths.
        std::ranges::sort(names);
        skipOutputs = skipOutputs || (!relative.empty() && isBatchFolder(names));
        const std::string folder = m_root + relative;
        for (const std::string& name : names) {
            if (m_stop.stop_requested())
                throw Cancelled();
            if (m_endsAtAudio && !listing.files.empty())
                return;
            if (!skipOutputs && !name.starts_with('.') && (isTarName(name) || isCompressedTarName(name)))
                listing.archives.push_back(relative + name);
            if (name.ends_with('/'))
                scanSubfolder(relative + name, skipOutputs);
            else if (!(skipOutputs && isOutputName(name)) && holdsAudio(folder, name))
                listing.files.push_back(relative + name);
            else
                ++listing.skipped;
        }
    }

    FolderListing listing;

private:
    void scanSubfolder(const std::string& relative, bool skipOutputs) {
        try {
            scan(relative, skipOutputs);
        } catch (const Error& error) {
            listing.unreadable.push_back({.folder = relative, .diagnostic = error.diagnostic()});
        }
    }

    // The names of folders end in a slash. Empty for a folder that was listed before.
    std::vector<std::string> namesIn(const std::string& folder) {
        const std::unique_ptr<DIR, int (*)(DIR*)> stream(opendir(folder.c_str()), closedir);
        struct stat status {};
        if (!stream || fstat(dirfd(stream.get()), &status) != 0)
            throw readError(folder);
        std::vector<std::string> names;
        if (!m_visited.emplace(status.st_dev, status.st_ino).second)
            return names;
        while (true) {
            errno = 0;
            const dirent* entry = readdir(stream.get());
            if (entry == nullptr && errno != 0)
                throw readError(folder);
            if (entry == nullptr)
                return names;
            const std::string name = entry->d_name;
            const bool uncertain = entry->d_type == DT_LNK || entry->d_type == DT_UNKNOWN;
            const bool isFolder = entry->d_type == DT_DIR ||
                                  (uncertain && stat((folder + name).c_str(), &status) == 0 && S_ISDIR(status.st_mode));
            if (!isFolder)
                names.push_back(name);
            else if (!name.starts_with('.') && !(entry->d_type == DT_LNK && isRedundantLink(folder + name)))
                names.push_back(name + '/');
        }
    }

    // Whether the link points to a folder that is listed under its own name anyway, or to one above the root.
    bool isRedundantLink(const std::string& link) const {
        std::error_code unknown;
        const std::string target = (std::filesystem::canonical(link, unknown) / "").string();
        const bool listedAnyway =
            target.starts_with(m_realRoot) && target.find("/.", m_realRoot.size() - 1) == std::string::npos;
        return listedAnyway || m_realRoot.starts_with(target);
    }

    std::string m_root;
    std::string m_realRoot;
    std::stop_token m_stop;
    bool m_endsAtAudio;
    std::set<std::pair<dev_t, ino_t>> m_visited;
};

} // namespace

bool holdsAudio(const std::string& folder, std::string_view name) {
    if (name.starts_with("._"))
        return false;
    const std::size_t dot = name.rfind('.');
    const std::string extension = dot == std::string_view::npos ? "/" : lowerCase(name.substr(dot)) + '.';
    if (audioExtensions.find(extension) != std::string_view::npos)
        return true;
    if (otherExtensions.find(extension) != std::string_view::npos)
        return false;
    try {
        const Signature signature = signatureOf(InputFile(folder + std::string(name)));
        constexpr std::array others{Signature::Unknown, Signature::Text, Signature::Mpeg, Signature::Tar,
                                    Signature::Parquet};
        return std::ranges::count(others, signature) == 0;
    } catch (const Error&) {
        return false;
    }
}

bool isAudioExtension(std::string_view extension) {
    return extension.rfind('.') == 0 && audioExtensions.find(std::string(extension) + '.') != std::string_view::npos;
}

bool isOutputName(std::string_view name) {
    constexpr std::string_view mark = ".aug";
    for (std::size_t place = name.find(mark); place != std::string_view::npos; place = name.find(mark, place + 1)) {
        const std::size_t digits = place + mark.size();
        const std::size_t end = name.find_first_not_of("0123456789", digits);
        if (end != std::string_view::npos && end > digits && name[end] == '.')
            return true;
    }
    return false;
}

FolderListing scanFolder(const std::filesystem::path& folder, bool skipOutputs, const std::stop_token& stop) {
    FolderScanner scanner(folder, stop);
    scanner.scan("", skipOutputs);
    return std::move(scanner.listing);
}

FolderListing scanFolderUntilAudio(const std::filesystem::path& folder) {
    FolderScanner scanner(folder, {}, /*endsAtAudio=*/true);
    try {
        scanner.scan("", false);
    } catch (const FileError&) {
        return {};
    }
    return std::move(scanner.listing);
}

} // namespace sonoloom
