#include "app/python/native/tables.h"

#include "app/python/native/clip_argument.h"
#include "core/base/file_error.h"
#include "core/base/json_text.h"
#include "core/batch/batch.h"
#include "core/batch/row_rewriter.h"
#include "core/batch/tap_notes.h"
#include "core/datasets/columns.h"
#include "core/datasets/entry_fields.h"
#include "core/datasets/parquet_paths.h"

#include <nlohmann/json.hpp>

#include <condition_variable>
#include <deque>
#include <future>
#include <list>

namespace sonoloom::python {
namespace {

// Has Python's own threads run what a job's workers need of Python. A worker that took the GIL itself would crash once
// the interpreter is gone.
class PythonCalls {
public:
    // For a worker. It waits until `call` has run with the GIL, and throws what that throws.
    void run(std::function<void()> call) {
        std::packaged_task<void()> task(std::move(call));
        std::future<void> done = task.get_future();
        std::unique_lock lock(m_mutex);
        m_waiting.push_back(std::move(task));
        lock.unlock();
        m_changed.notify_one();
        done.get();
    }

    // Runs calls until close().
    void serve() {
        const WithoutGil released;
        while (true) {
            std::unique_lock lock(m_mutex);
            m_changed.wait(lock, [this] { return m_isClosed || !m_waiting.empty(); });
            if (m_waiting.empty())
                return;
            std::packaged_task<void()> task = std::move(m_waiting.front());
            m_waiting.pop_front();
            lock.unlock();
            const WithGil gil;
            task();
        }
    }

    void close() {
        const std::lock_guard lock(m_mutex);
        m_isClosed = true;
        m_changed.notify_all();
    }

private:
    std::mutex m_mutex;
    std::condition_variable m_changed;
    std::deque<std::packaged_task<void()>> m_waiting;
    bool m_isClosed = false;
};

nb::list listOfRows(std::span<const ParquetRow> rows) {
    nb::list list;
    for (const ParquetRow& row : rows) {
        nb::dict members;
        for (const auto& [tap, name, range] : row.members)
            members[textOf(tap)] = nb::make_tuple(textOf(name), range.descriptor, range.offset, range.size);
        list.append(nb::make_tuple(row.place, textOf(row.idForm), textOf(row.fields),
                                   nb::make_tuple(row.shape.rate, row.shape.rows),
                                   nb::make_tuple(row.sourceShape.rate, row.sourceShape.rows), members));
    }
    return list;
}

// `write` gives ParquetJob::Written as a tuple, or the file and the cause of its failure as a list.
ParquetJob::Written callWriter(nb::handle write, const std::string& name, std::span<const ParquetRow> rows,
                               int descriptor, const std::stop_token& stop) try {
    const nb::object done =
        write(textOf(name), listOfRows(rows), descriptor, nb::cpp_function([stop] { return stop.stop_requested(); }));
    if (stop.stop_requested())
        throw Cancelled();
    if (nb::isinstance<nb::list>(done))
        throw unwritable<StorageError>(bytesOf(done[0]), bytesOf(done[1]));
    return {
        .isThereAlready = nb::cast<bool>(done[0]), .leftOutColumns = stringsOf(done[1]), .notes = stringsOf(done[2])};
} catch (const nb::python_error& error) {
    // It must not leave the GIL's scope.
    throw unwritable<StorageError>(name, error.what());
}

// For each: its path, its name, whether that part of a job holds it, and why it cannot be used.
nb::list parquetFiles(nb::handle path, nb::handle shardText) {
    const Shard shard = Shard::parse(bytesOf(shardText));
    const std::vector<ShardPath> found = parquetFilesNamedBy(bytesOf(path));
    nb::list files;
    try {
        // Such a file may lie in a folder that is a list of another layout, as Kaldi's is.
        if (!found.empty() && listLayoutOf(ListInput(bytesOf(path))) != nullptr)
            return files;
    } catch (const FileError&) {
        // It says that only Python reads Parquet.
    }
    for (const ShardPath& file : found)
        files.append(nb::make_tuple(textOf(file.file), textOf(file.name), shard.holds(file.name),
                                    textOf(file.failure ? file.failure->message : "")));
    return files;
}

// Whether it takes partners, and whether from the input; whether it makes features; its taps.
nb::tuple factsOfChain(const BoundChain& chain) {
    nb::list taps;
    for (const std::string& name : tapNamesOf(chain))
        taps.append(textOf(name));
    return nb::make_tuple(takesPartners(chain), takesPartnersFromInput(chain), chain.makesFeatures(), taps);
}

// Those of the ids, the transcripts and the speakers, by their usual names. Each is None if there is none.
nb::tuple usualColumns(nb::handle names) {
    const TableSample table{.names = stringsOf(names)};
    const auto nameAmong = [&](std::string_view usual) -> nb::object {
        const Column found = table.find(usual);
        return found ? nb::object(textOf(table.names[std::size_t(found.index)])) : nb::none();
    };
    return nb::make_tuple(nameAmong(idColumnNames), nameAmong(transcriptNames), nameAmong(speakerNames));
}

// `inputs` has, by the clips' keys, tuples of a row's fields as JSON text and its audio as ClipArgument takes it.
nb::str rewriteRow(RowRewriter& rewriter, const RunInfo& info, const nb::dict& inputs, nb::handle audioName,
                   nb::handle outputName) {
    std::list<ClipArgument> opened;
    InputOpener opener({});
    const auto fieldsOf = [&](const std::string& key) {
        return inputs.contains(textOf(key)) ? recordFrom(bytesOf(inputs[textOf(key)][0])) : Json();
    };
    const auto open = [&](const std::string& key) -> std::shared_ptr<SampleSource> {
        if (!inputs.contains(textOf(key)))
            return nullptr;
        const nb::object clip = inputs[textOf(key)][1];
        return opened.emplace_back(clip, 0).open(opener, {});
    };
    return textOf(
        toJsonText(rewriter.rewrite(info.result(), {fieldsOf, open}, bytesOf(audioName), bytesOf(outputName))));
}

} // namespace

std::shared_ptr<const ParquetJob> parquetJobOf(nb::handle settings) {
    const auto text = [&](const char* name) { return bytesOf(settings[name]); };
    ParquetJob job{.source = text("source"),
                   .root = text("root"),
                   .reading = {.layout = "Parquet", .path = text("audio"), .text = text("text")}};
    for (const nb::handle file : settings["files"])
        job.files.emplace_back(bytesOf(file));
    for (const nb::handle given : settings["shards"]) {
        ParquetShard shard{.unpacked = {.file = bytesOf(given["file"]), .name = bytesOf(given["name"])},
                           .damage = stringsOf(given["damage"]),
                           .earlierMembers = stringsOf(given["earlier"])};
        std::ranges::sort(shard.earlierMembers);
        if (const std::string failure = bytesOf(given["failure"]); !failure.empty())
            shard.unpacked.failure = badFile(job.root + shard.unpacked.name, failure).diagnostic();
        for (const nb::handle row : given["failed_rows"])
            shard.failedRows.emplace(nb::cast<std::int64_t>(row[0]), bytesOf(row[1]));
        job.shards.emplace(bytesOf(given["name"]), std::move(shard));
    }
    job.write = [calls = nb::cast<PythonCalls*>(settings["calls"]),
                 write = nb::handle(settings["write"])](const std::string& name, std::span<const ParquetRow> rows,
                                                        int descriptor, const std::stop_token& stop) {
        ParquetJob::Written written;
        calls->run([&] { written = callWriter(write, name, rows, descriptor, stop); });
        return written;
    };
    return std::make_shared<const ParquetJob>(std::move(job));
}

void bindTables(nb::handle scope) {
    nb::class_<PythonCalls>(scope, "Calls")
        .def(nb::init<>())
        .def("serve", &PythonCalls::serve)
        .def("close", &PythonCalls::close);
    nb::class_<RowRewriter> rows(scope, "Rows");
    rows.def("__init__",
             [](RowRewriter* self, nb::handle columns) { new (self) RowRewriter({.columns = bytesOf(columns)}); })
        .def("rewrite", rewriteRow)
        .def("without_partners",
             [](RowRewriter& self, nb::handle fields) {
                 return textOf(toJsonText(self.withoutPartners(recordFrom(bytesOf(fields)))));
             })
        .def("take_notes",
             [](RowRewriter& self) {
                 nb::list notes;
                 for (const Diagnostic& note : self.takeNotes())
                     notes.append(textOf(describeForPython(note)));
                 return notes;
             })
        .def_static("parquet_files", parquetFiles)
        .def_static("facts_of", factsOfChain)
        .def_static("usual_columns", usualColumns);
    rows.attr("unpacked_prefix") = textOf(unpackedFolderPrefix);
}

} // namespace sonoloom::python
