// What a caller that can read and write Parquet gives a job, so that the job treats Parquet files as it does tar
// shards.
//
// The caller unpacks each file into a tar shard, with an example for each row: its audio, and its other columns as a
// JSON member. BatchJob::input is the folder of those; see unpackedFolderPrefix. The job hands each finished shard
// back.
#pragma once

#include "core/base/tar_writer.h"
#include "core/datasets/clip_list.h"
#include "core/datasets/shard_paths.h"

#include <span>

namespace sonoloom {

struct ParquetShard {
    ShardPath unpacked;
    std::map<std::int64_t, std::string> failedRows; // Causes, as badFile() takes one, by the places of their examples.
    std::vector<std::string> damage;                // The same for parts of the file that gave no examples.
    std::vector<std::string> earlierMembers;        // Sorted: the audio that the output file holds already.
};

// One row of an output file.
struct ParquetRow {
    struct Member {
        std::string tap; // Empty for the output itself.
        std::string name;
        FileRange range; // It has no descriptor if the member is to be taken from the earlier file.
    };

    std::int64_t place = 0; // Of the example that it was made from.
    std::string idForm;     // Its id, with "{}" for that example's.
    std::string fields;     // The JSON member, as it is true of the output.
    Shape shape;
    Shape sourceShape;
    std::vector<Member> members;
};

struct ParquetJob {
    struct Written {
        bool isThereAlready = false; // The earlier file holds these very rows, and nothing was written.
        std::vector<std::string> leftOutColumns;
        std::vector<std::string> notes;
    };

    std::string source;                       // The file or folder that the user named. These three are absolute.
    std::string root;                         // The folder that the shards' names start from.
    std::vector<std::filesystem::path> files; // Of all parts of the job.
    std::map<std::string, ParquetShard, std::less<>> shards; // Those of this part, by their names.
    ListReading reading;

    // Writes a shard into the open file. Any worker may call it. Throws StorageError and Cancelled.
    std::function<Written(const std::string& name, std::span<const ParquetRow>, int descriptor, const std::stop_token&)>
        write;
};

} // namespace sonoloom
