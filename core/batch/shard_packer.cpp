#include "core/batch/shard_packer.h"

#include "core/base/atomic_file.h"
#include "core/base/file_error.h"
#include "core/base/json_records.h"
#include "core/base/stored_file.h"
#include "core/base/text.h"
#include "core/batch/parquet_job.h"
#include "core/datasets/shard_fields.h"
#include "core/trace/scopes.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <fcntl.h>
#include <set>
#include <unistd.h>

namespace sonoloom {
namespace {

// An AtomicFile that is never committed has no name once it is destroyed, on any file system.
Descriptor openSpoolBeside(const std::filesystem::path& file) {
    Descriptor spool(fcntl(AtomicFile(file).descriptor(), F_DUPFD_CLOEXEC, 0));
    if (!spool)
        throw writeError(file);
    return spool;
}

std::int64_t sizeOfMember(const NewMember& member) {
    return member.range.descriptor < 0 ? std::ssize(member.text) : member.range.size;
}

// Where the members' contents lie once TarWriter has written them from `offset` on.
std::vector<FileRange> contentsOfStored(std::span<const NewMember> members, int descriptor, std::int64_t offset) {
    std::vector<FileRange> contents;
    for (const NewMember& member : members) {
        const std::int64_t size = sizeOfMember(member);
        offset += TarWriter::storedBytes(member.name, size);
        contents.push_back({descriptor, offset - ceilDivide(size, tarBlockBytes) * tarBlockBytes, size});
    }
    return contents;
}

// Its descriptor is unset if it cannot be opened.
StoredFile openIfPossible(const std::string& file) {
    try {
        return StoredFile::open(file);
    } catch (const FileError&) {
        return {.descriptor = Descriptor()};
    }
}

} // namespace

// Goes through the members of one shard, to compare them with those of the earlier shard or to write them.
class ShardPacker::Assembly {
public:
    Assembly(const JobContext& context, const OutputShard& target, const OpenShard& shard, PartnerLists& lists,
             std::stop_token stop)
        : m_context(context), m_target(target), m_shard(shard), m_stop(std::move(stop)),
          m_file(context.job.outputFolder / target.name),
          m_input(target.input ? openIfPossible(target.input->file()) : StoredFile{.descriptor = Descriptor()}),
          m_sources(context, lists) {
        if (target.input && takesPartners(context.job.chain)) {
            for (const Entry& entry : shard.entries)
                m_sources.wantPartnersOf(readRow(fromJsonText(lineOf(entry))));
            m_sources.read(m_sourcesReport);
        }
        if (target.parquet != nullptr || std::ranges::all_of(shard.entries, &Entry::isNew))
            return;
        m_earlier = openIfPossible(m_file);
        if (m_earlier.descriptor)
            m_earlierIndex = cachedTarIndex(m_earlier.descriptor.get(), m_file);
    }

    // The other fields are found where they lay when the job began.
    bool inputHasChanged() const {
        return m_target.input && (m_input.stamp != m_target.input->index().stamp() || !m_input.isUnchanged());
    }

    std::string lineOf(const Entry& entry) const {
        std::string line(std::size_t(entry.rowBytes), '\0');
        if (pread(m_shard.spool.get(), line.data(), line.size(), entry.offset + entry.memberBytes) != entry.rowBytes)
            throw writeError(m_file);
        return line;
    }

    bool isThereAlready() {
        if (std::ranges::any_of(m_shard.entries, &Entry::isNew) || !m_earlierIndex || !m_earlierIndex->damage().empty())
            return false;
        const std::vector<TarIndex::Member>& members = m_earlierIndex->members();
        std::size_t place = 0;
        bool isSame = true;
        const auto compare = [&](std::string_view name, std::optional<std::int64_t> size) {
            isSame = isSame && place < members.size() && m_earlierIndex->nameOf(members[place]) == name &&
                     size.value_or(members[place].size) == members[place].size;
            ++place;
        };
        forEachExample([&](const Entry&, const Example& example) {
            for (const std::string& name : example.made)
                compare(name, {});
            for (const ShardFields::Field& field : example.carried) {
                compare(example.nameOf(field), field.content ? std::ssize(*field.content) : field.source->size);
                // No row's digest covers what a partner's list says.
                isSame = isSame && (!field.content || isEarlierContent(members[place - 1], *field.content));
            }
        });
        return isSame && place == members.size();
    }

    void write() {
        AtomicFile file(m_context.guard.writable(m_file));
        TarWriter writer(file.descriptor(), 0, m_file, m_stop);
        forEachExample([&](const Entry& entry, const Example& example) {
            if (entry.isNew())
                writer.append({m_shard.spool.get(), entry.offset, entry.memberBytes});
            else
                for (const std::string& name : example.made)
                    writer.add(name, earlierMember(name));
            for (const ShardFields::Field& field : example.carried)
                if (field.content)
                    writer.add(example.nameOf(field), *field.content);
                else
                    writer.add(example.nameOf(field),
                               {m_input.descriptor.get(), field.source->offset, field.source->size});
        });
        writer.finish();
        if (!inputHasChanged()) {
            file.commit();
            m_isCommitted = true;
        }
    }

    // A cell may be null where a member cannot be missing, so each row is judged by its own changes.
    void writeParquet() {
        m_report = m_sourcesReport;
        FieldRewriter rewriter(ListInput(m_context.job.parquet->root + m_target.name, m_context.job.list), m_report);
        std::vector<ParquetRow> rows;
        rows.reserve(m_shard.entries.size());
        for (const Entry& entry : m_shard.entries)
            rows.push_back(parquetRowOf(entry, rewriter));
        AtomicFile file(m_context.guard.writable(m_file));
        const ParquetJob::Written written =
            m_context.job.parquet->write(m_target.parquet->unpacked.name, rows, file.descriptor(), m_stop);
        for (const std::string& column : written.leftOutColumns)
            m_report.leaveOut(column);
        for (const std::string& note : written.notes)
            m_report.otherNotes.push_back({.message = note});
        if (!written.isThereAlready)
            file.commit();
        m_isCommitted = true;
    }

    bool isCommitted() const { return m_isCommitted; }
    const ListReport& report() const { return m_report; }
    bool fieldsDiffer() const { return m_fieldsDiffer; }

private:
    struct Example {
        std::vector<std::string> made;
        std::vector<ShardFields::Field> carried;

        std::string nameOf(const ShardFields::Field& field) const {
            return std::string(keyOfMember(made.front())) + '.' + field.name;
        }

        std::set<std::string> fields() const {
            std::set<std::string> names;
            for (const std::string& name : made)
                names.emplace(fieldOfMember(name));
            for (const ShardFields::Field& field : carried)
                names.insert(field.name);
            return names;
        }
    };

    bool isEarlierContent(const TarIndex::Member& member, const std::string& content) const {
        std::string earlier(content.size(), '\0');
        return pread(m_earlier.descriptor.get(), earlier.data(), earlier.size(), member.offset) ==
                   std::ssize(content) &&
               earlier == content;
    }

    FileRange earlierMember(const std::string& name) const {
        const TarIndex::Member* member = m_earlierIndex ? m_earlierIndex->find(name) : nullptr;
        if (member == nullptr)
            throw StorageError(Diagnostic{.file = m_file, .message = "it changed while the job ran"});
        return {m_earlier.descriptor.get(), member->offset, member->size};
    }

    ListedOutput listedOutput(const Entry& entry, const ManifestRow& row, const std::string& member) const {
        const WorkItem& item = m_context.work.items[std::size_t(entry.index.item)];
        ListedOutput output{.entry = &item,
                            .entryIndex = item.listIndex,
                            .copy = entry.index.copy,
                            .isSegment = entry.index.segment >= 0,
                            .relativePath = member,
                            .absolutePath = m_file.native() + '/' + member,
                            .shape = row.record.output,
                            .sourcePart = row.sources.front().part,
                            .sourceShape = row.sourceShape.value_or(Shape()),
                            .changes = row.changed};
        m_sources.addTo(output, row, item);
        return output;
    }

    ParquetRow parquetRowOf(const Entry& entry, FieldRewriter& rewriter) const {
        if (m_stop.stop_requested())
            throw Cancelled();
        const ManifestRow row = readRow(fromJsonText(lineOf(entry)));
        const std::vector<std::string> names = row.members();
        const ListedOutput output = listedOutput(entry, row, names.front());
        const TarShard::Example example = m_target.input->example(output.entryIndex);
        std::string text(std::size_t(example.others.front()->size), '\0');
        if (pread(m_input.descriptor.get(), text.data(), text.size(), example.others.front()->offset) !=
            std::ssize(text))
            throw writeError(m_file);
        Json fields = recordFrom(text);
        if (!fields.is_object())
            fields = Json::object();
        rewriter.rewriteExample(fields, output, std::string(m_target.input->index().nameOf(*example.audio)));
        ParquetRow made{
            .place = output.entryIndex,
            .idForm = outputId(m_context.work, {{.id = "{}", .hasOwnId = true}}, entry.index.segment, entry.index.copy),
            .fields = toJsonText(fields),
            .shape = output.shape,
            .sourceShape = output.sourceShape};
        const auto addMember = [&](const std::string& tap) {
            const std::size_t place = made.members.size();
            made.members.push_back({tap, names[place], entry.isNew() ? entry.contents[place] : FileRange()});
        };
        addMember("");
        for (const auto& [tap, file] : row.tapFiles)
            addMember(tap);
        return made;
    }

    void forEachExample(const std::function<void(const Entry&, const Example&)>& visit) {
        m_report = m_sourcesReport;
        std::optional<ShardFields> fields;
        if (m_target.input)
            fields.emplace(*m_target.input, m_context.job.list, m_shard.changes, m_report);
        std::set<std::string> firstFields;
        for (const Entry& entry : m_shard.entries) {
            if (m_stop.stop_requested())
                throw Cancelled();
            const ManifestRow row = readRow(fromJsonText(lineOf(entry)));
            Example example{.made = row.members()};
            if (fields)
                example.carried =
                    fields->of(listedOutput(entry, row, example.made.front()), example.made, row.labelFiles.size());
            if (firstFields.empty())
                firstFields = example.fields();
            m_fieldsDiffer = m_fieldsDiffer || example.fields() != firstFields;
            visit(entry, example);
        }
    }

    const JobContext& m_context;
    const OutputShard& m_target;
    const OpenShard& m_shard;
    std::stop_token m_stop;
    std::filesystem::path m_file;
    StoredFile m_input;
    SourceEntries m_sources;
    ListReport m_sourcesReport;
    StoredFile m_earlier;
    std::shared_ptr<const TarIndex> m_earlierIndex; // Null unless members are kept.
    ListReport m_report;
    bool m_fieldsDiffer = false;
    bool m_isCommitted = false;
};

ShardPacker::ShardPacker(const JobContext& context, Manifest& manifest, ProgressCounter& progress)
    : m_context(context), m_manifest(manifest), m_progress(progress), m_shards(context.work.shards.size()) {
    if (!m_shards.empty())
        m_report.subject = "data set";
    m_report.hasPartners = takesPartners(context.job.chain);
    for (const WorkItem& item : context.work.items)
        if (item.shard >= 0)
            ++m_shards[std::size_t(item.shard)].itemsLeft;
}

void ShardPacker::expect(std::int64_t item, std::int64_t outputs) {
    if (const int place = m_context.work.items[std::size_t(item)].shard; place >= 0) {
        const std::lock_guard lock(m_mutex);
        --m_shards[std::size_t(place)].itemsLeft;
        m_shards[std::size_t(place)].outputsLeft += outputs;
    }
}

std::int64_t ShardPacker::unfinishedOutputs() const {
    const std::lock_guard lock(m_mutex);
    return m_unfinishedOutputs;
}

void ShardPacker::add(OutputIndex index, const ManifestRow& row, std::span<const NewMember> members,
                      const std::stop_token& stop) {
    const int place = m_context.work.items[std::size_t(index.item)].shard;
    if (place < 0)
        return;
    const OutputShard& target = m_context.work.shards[std::size_t(place)];
    OpenShard& shard = m_shards[std::size_t(place)];
    if (row.status == ManifestRow::Status::Ok) {
        const std::filesystem::path file = m_context.job.outputFolder / target.name;
        const std::string line = writeRowLine(row);
        Entry entry{.index = index, .rowBytes = std::ssize(line)};
        for (const NewMember& member : members)
            entry.memberBytes += TarWriter::storedBytes(member.name, sizeOfMember(member));
        std::unique_lock lock(m_mutex);
        m_unfinishedOutputs += entry.isNew() ? 1 : 0;
        if (!shard.spool)
            shard.spool = openSpoolBeside(file);
        entry.offset = std::exchange(shard.spoolBytes, shard.spoolBytes + entry.memberBytes + entry.rowBytes);
        if (target.parquet != nullptr)
            entry.contents = contentsOfStored(members, shard.spool.get(), entry.offset);
        shard.entries.push_back(entry);
        shard.changes = {.timing = shard.changes.timing || row.changed.timing || hasPartners(row.record),
                         .pitch = shard.changes.pitch || row.changed.pitch,
                         .words = shard.changes.words || row.changed.words};
        TarWriter writer(shard.spool.get(), entry.offset, file, stop);
        lock.unlock();
        for (const NewMember& member : members)
            if (member.range.descriptor < 0)
                writer.add(member.name, member.text);
            else
                writer.add(member.name, member.range);
        writer.append(line);
        writer.flush();
    }
    std::unique_lock lock(m_mutex);
    if (--shard.outputsLeft > 0 || shard.itemsLeft > 0 || shard.entries.empty())
        return;
    OpenShard complete = std::exchange(shard, {});
    lock.unlock();
    pack(target, std::move(complete), stop);
}

void ShardPacker::pack(const OutputShard& target, OpenShard shard, const std::stop_token& stop) {
    const TimedScope scope(Stage::Encoding);
    std::ranges::sort(shard.entries, {}, &Entry::index);
    Assembly assembly(m_context, target, shard, m_partnerLists, stop);
    if (target.parquet != nullptr)
        assembly.writeParquet();
    else if (!assembly.inputHasChanged() && !assembly.isThereAlready())
        assembly.write();
    std::int64_t newOutputs = 0;
    for (const Entry& entry : shard.entries) {
        if (!entry.isNew())
            continue;
        ++newOutputs;
        const std::string line = assembly.lineOf(entry);
        if (assembly.isCommitted()) {
            m_manifest.addLine(entry.index, line);
            continue;
        }
        const ManifestRow made = readRow(fromJsonText(line));
        BatchRow failed{{.input = made.input,
                         .status = ManifestRow::Status::Failed,
                         .diagnostic = badFile(target.input->file(), "it changed while the job ran").diagnostic(),
                         .record = {.identity = made.record.identity},
                         .version = made.version,
                         .vectorTarget = made.vectorTarget,
                         .sources = made.sources,
                         .options = made.options},
                        made.sources.front().file};
        m_manifest.add(entry.index, failed);
        m_progress.takeBack(1);
        m_progress.add(failed, 0);
    }
    const std::lock_guard lock(m_mutex);
    m_unfinishedOutputs -= newOutputs;
    m_report.leftOutFields.insert(assembly.report().leftOutFields.begin(), assembly.report().leftOutFields.end());
    m_report.leftOutTranscripts += assembly.report().leftOutTranscripts;
    std::vector<Diagnostic> notes = assembly.report().otherNotes;
    if (assembly.fieldsDiffer())
        notes.push_back({.message = "The examples of some shards do not all have the same fields, which "
                                    "Hugging Face's datasets may refuse"});
    for (const Diagnostic& note : notes)
        if (std::ranges::count(m_report.otherNotes, note) == 0)
            m_report.otherNotes.push_back(note);
}

} // namespace sonoloom
