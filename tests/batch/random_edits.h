// A job with every kind of input, and seeded edits to any of them.
#pragma once

#include "tests/batch/batch_rig.h"

#include <fstream>
#include <random>

namespace sonoloom::test {

class EditedJob : public BatchRig {
public:
    // The seed also picks a folder or a list as the input, and whether it is cut into segments.
    explicit EditedJob(unsigned seed) : m_random(seed) {
        for (const char* folder : {"in", "clean", "noise", "listed"})
            for (int index = 0; index < files; ++index)
                writeAnew(fileAt(folder, index), usualFrames);
        for (int index = 0; index < files; ++index)
            writeLabels(index);
        writeInputList();
        writeNoiseList();
        job.chain = chainOf(fmt::format("{{'type': 'Require', 'duration': [0.3, 9]}}, {{'type': 'Speed'}},"
                                        "{{'type': 'AddBackgroundNoise', 'sounds_path': '{}', 'p': 0.7}},"
                                        "{{'type': 'Tap', 'p': 0.5}},"
                                        "{{'type': 'AddBackgroundNoise', 'sounds_path': '{}', 'p': 0.7}}",
                                        (*this / "noise").string(), (*this / "noises.csv").string()));
        job.input = *this / (seed % 2 == 0 ? "in" : "clips.csv");
        job.segments.seconds = seed % 4 < 2 ? 0 : 0.4;
        job.pair = *this / "clean";
        job.labels = true;
        job.copies = 2;
    }

    int pick(int count) { return int(m_random() % unsigned(count)); }

    // Makes one edit, and says which.
    std::string edit() {
        const char* folder = std::array{"in", "clean", "noise", "listed"}.at(std::size_t(pick(4)));
        // The first file of each folder stays, so that the job can always run.
        const int index = 1 + pick(files - 1);
        const std::string file = fileAt(folder, index);
        switch (pick(11)) {
        case 0:
        case 1:
            changeOneSample(file);
            return "one sample of " + file;
        case 2:
            std::filesystem::remove(*this / file);
            return "removed " + file;
        case 3:
            write(file, "damaged");
            return "damaged " + file;
        case 4:
            writeAnew(file, usualFrames);
            std::filesystem::last_write_time(*this / file, {});
            return "an older file in place of " + file;
        case 5: {
            const Frames frames = 2000 + pick(8000);
            for (const char* both : {"in", "clean"})
                writeAnew(fileAt(both, index), frames);
            return fmt::format("the length of input {}", index);
        }
        case 6:
            writeLabels(index);
            return fmt::format("the labels of input {}", index);
        case 7:
            writeInputList();
            return "the list of inputs";
        case 8:
            writeNoiseList();
            return "the list of noises";
        case 9:
            // A file of another format with the same stem changes the outputs' names.
            if (const std::string twin = fmt::format("in/{}.flac", index); !std::filesystem::remove(*this / twin))
                writeAnew(twin, usualFrames);
            return fmt::format("a twin of input {}", index);
        default:
            hideOrRestore(file);
            return "moved away or back: " + file;
        }
    }

    void hideOrRestore(const std::string& file) const {
        const std::filesystem::path away = *this / (file + ".part");
        std::error_code missing;
        if (exists(away))
            std::filesystem::rename(away, *this / file);
        else
            std::filesystem::rename(*this / file, away, missing);
    }

private:
    static constexpr int files = 4;
    static constexpr Frames usualFrames = 8000;

    static std::string fileAt(const char* folder, int index) { return fmt::format("{}/{}.wav", folder, index); }

    void writeAnew(const std::string& file, Frames frames) {
        write(file, whiteNoise({1, frames, 8000}, unsigned(m_random()), 0.05));
    }

    // In place, away from the file's start, middle and end, and with its size and mtime kept.
    void changeOneSample(const std::string& file) {
        const std::filesystem::path path = *this / file;
        if (!exists(path) || file_size(path) < 12000)
            return;
        const auto time = last_write_time(path);
        std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(4001).put(char(pick(100)));
        last_write_time(path, time);
    }

    void writeLabels(int index) {
        const std::string file = fmt::format("in/{}.{}", index, pick(2) == 0 ? "txt" : "lab");
        if (pick(4) == 0)
            std::filesystem::remove(*this / file);
        else
            write(file, fmt::format("0.{}\t0.9\tword {}\n", pick(9), pick(9)));
    }

    void writeInputList() {
        std::string list = "id,path,start,speaker\nfirst,in/0.wav,0,ann\n";
        for (int index = 1; index < files; ++index)
            if (pick(4) > 0)
                list +=
                    fmt::format("u{},{},0.{},s{}\n", index, fileAt("in", pick(3) > 0 ? index : 0), pick(2), pick(2));
        write("clips.csv", list);
    }

    void writeNoiseList() {
        std::string list = "path,start,weight\nlisted/0.wav,0,1\n";
        for (int index = 1; index < files; ++index)
            list += fmt::format("{},{},{}\n", fileAt("listed", index),
                                pick(8) > 0 ? fmt::format("0.{}", pick(2)) : "N/A", 1 + pick(8) / 7);
        write("noises.csv", list);
    }

    std::mt19937 m_random;
};

} // namespace sonoloom::test
