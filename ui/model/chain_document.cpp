#include "ui/model/chain_document.h"

#include "core/chain/step_walk.h"
#include "core/preview/chain_edits.h"
#include "core/transforms/catalogue.h"
#include "ui/model/step_colours.h"

namespace sonoloom::ui {
namespace {

Step& stepOrRoot(Chain& chain, const std::string& id) {
    return id.empty() ? chain.root : *findStep(chain, id);
}

void insertStep(ChainDocument::State& state, const StepPosition& position, Step step) {
    Step& parent = stepOrRoot(state.chain, position.parentId);
    if (!parent.schema->weighsChildren)
        step.weight = 1;
    const std::size_t index = std::min(position.index, parent.children.size());
    const Step& placed = *parent.children.insert(parent.children.begin() + std::ptrdiff_t(index), std::move(step));
    assignIds(state.chain);
    state.selectedId = placed.id;
}

Step takeStep(Chain& chain, const StepPosition& position) {
    std::vector<Step>& siblings = stepOrRoot(chain, position.parentId).children;
    Step step = std::move(siblings[position.index]);
    siblings.erase(siblings.begin() + std::ptrdiff_t(position.index));
    return step;
}

bool addsNoise(const Step& step) {
    bool found = false;
    forEachEnabledStep(step, [&](const Step& each) { found = found || each.schema->category == Category::Noise; });
    return found;
}

} // namespace

class ChainDocument::Change final : public QUndoCommand {
public:
    Change(ChainDocument& document, const QString& undoText, State next, bool opensFile)
        : QUndoCommand(undoText), m_document(document), m_before(document.m_state), m_after(std::move(next)),
          m_gesture(document.m_gesture), m_opensFile(opensFile) {}

    void undo() override {
        switchState(m_after, m_before);
        m_document.dropKept(m_kept);
        emit m_document.undone();
    }

    void redo() override {
        if (m_opensFile)
            m_kept = m_document.keepUnsaved(m_after.chain);
        switchState(m_before, m_after);
        if (m_opensFile)
            emit m_document.replaced();
    }

    // The edits of one gesture, such as a drag, have one id, so Qt merges them into one undo step.
    int id() const override { return m_gesture > 0 ? m_gesture : -1; }

    bool mergeWith(const QUndoCommand* later) override {
        m_after = static_cast<const Change*>(later)->m_after;
        setObsolete(m_after.chain == m_before.chain && m_after.seed == m_before.seed);
        return true;
    }

private:
    // Saving cannot be undone, so undo and redo keep the current file name, unless this change opened a file.
    void switchState(State& outgoing, State incoming) {
        outgoing.file = m_document.m_state.file;
        outgoing.saved = m_document.m_state.saved;
        outgoing.fileIsNewer = m_document.m_state.fileIsNewer;
        if (!m_opensFile) {
            incoming.file = outgoing.file;
            incoming.saved = outgoing.saved;
            incoming.fileIsNewer = outgoing.fileIsNewer;
        }
        // The seed may have been changed since, while another snapshot was on show.
        if (m_before.seed == m_after.seed)
            incoming.seed = m_document.seed();
        m_document.setState(std::move(incoming));
    }

    ChainDocument& m_document;
    State m_before;
    State m_after;
    int m_gesture;
    bool m_opensFile;
    int m_kept = 0;
};

ChainDocument::ChainDocument(QObject* parent) : QObject(parent) {
    m_snapshots.push_back(makeSnapshot({}));
}

const Step* ChainDocument::step(const std::string& id) const {
    return id.empty() ? nullptr : findStep(chain(), id);
}

int ChainDocument::colourIndex(const std::string& id) const {
    const auto found = m_colours.find(id);
    return found != m_colours.end() ? found->second : -1;
}

QString ChainDocument::title(const std::string& id) const {
    const auto found = m_seen.find(id);
    return found != m_seen.end() ? stepTitle(id, found->second->type) : text(id);
}

void ChainDocument::replace(const QString& undoText, State state) {
    if (!state.chain.root.children.empty())
        state.selectedId = state.chain.root.children.front().id;
    state.opened = std::make_shared<Chain>(state.chain);
    state.serial = m_uncomparedSerial = ++m_lastSerial;
    if (!state.file.empty())
        markSaved(state.file, state.saved, state.serial);
    history().push(new Change(*this, undoText, std::move(state), /*opensFile=*/true));
}

void ChainDocument::select(const std::string& id) {
    if (std::exchange(m_state.selectedId, id) != id)
        emit selectionChanged();
}

void ChainDocument::setState(State state) {
    m_state = std::move(state);
    m_colours = colourIndicesOf(chain());
    if (const auto known = m_files.find(m_state.file); known != m_files.end() && known->second != m_state.saved) {
        m_state.saved = known->second;
        m_state.fileIsNewer = true;
    }
    forEachStepInChain(chain(), [this](const Step& each, int) { m_seen[each.id] = each.schema; });
    emit changed();
    emit selectionChanged();
    emit fileChanged();
}

void ChainDocument::edit(const QString& undoText, const std::function<void(State&)>& change) {
    State next = m_state;
    change(next);
    if (next.chain != m_state.chain || next.seed != m_state.seed)
        history().push(new Change(*this, undoText, std::move(next), /*opensFile=*/false));
}

void ChainDocument::setChain(const QString& undoText, const Chain& chain) {
    edit(undoText, [&](State& state) {
        state.chain = chain;
        if (findStep(chain, state.selectedId) == nullptr)
            state.selectedId.clear();
    });
}

void ChainDocument::setSeed(std::uint64_t seed) {
    edit(tr("change of seed"), [&](State& state) { state.seed = seed; });
}

void ChainDocument::editStep(const QString& undoText, const std::string& id, const std::function<void(Step&)>& change) {
    if (id.empty() || step(id) != nullptr)
        edit(undoText, [&](State& state) { change(stepOrRoot(state.chain, id)); });
}

StepPosition ChainDocument::positionOf(const std::string& id) const {
    const Step* parent = parentOf(chain(), id);
    if (parent == nullptr)
        return {{}, chain().root.children.size()};
    return {parent->id, std::size_t(std::ranges::find(parent->children, id, &Step::id) - parent->children.begin())};
}

bool ChainDocument::accepts(const StepPosition& position, const std::string& id, Schema::Role role) const {
    const Step* parent = position.parentId.empty() ? &chain().root : step(position.parentId);
    const Step* moved = step(id);
    if (parent == nullptr || roleWithin(*parent->schema) != (moved != nullptr ? moved->schema->role : role))
        return false;
    if (moved != nullptr && (moved == parent || parentOf(*moved, parent->id) != nullptr))
        return false;
    return parent->schema->holds == Schema::Holds::Steps ||
           (parent->schema->holds == Schema::Holds::OneStep && parent->children.empty());
}

// Just after that step, or else after its nearest ancestor whose parent can take another step of that role.
StepPosition ChainDocument::nextFreePosition(const std::string& id, Schema::Role role) const {
    StepPosition position = positionOf(id);
    while (!accepts(position, {}, role))
        position = positionOf(position.parentId);
    return {position.parentId, position.index + 1};
}

void ChainDocument::addToFeatures(const Schema& schema, std::optional<StepPosition> position) {
    edit(tr("adding %1").arg(text(schema.label)), [&](State& state) {
        std::optional<Step>& features = state.chain.features;
        const bool isFilterbankType = schema.role == Schema::Role::Filterbank;
        if (!features || (isFilterbankType && features->schema != &schema)) {
            Step filterbank = makeStep(isFilterbankType ? schema : *catalogue().features.front());
            if (features)
                filterbank.children = std::move(features->children);
            features = std::move(filterbank);
            assignIds(state.chain);
        }
        state.selectedId = features->id;
        if (!isFilterbankType)
            insertStep(state,
                       position && position->parentId == features->id
                           ? *position
                           : StepPosition{features->id, features->children.size()},
                       makeStep(schema));
    });
    // If the chain had that filterbank already, edit() changed nothing, not even the selection.
    if (schema.role == Schema::Role::Filterbank)
        select(chain().features.value().id);
}

void ChainDocument::add(Step fresh, std::optional<StepPosition> position) {
    const Schema& schema = *fresh.schema;
    if (schema.role != Schema::Role::Transform)
        return addToFeatures(schema, std::move(position));
    if (const Step* current = selected();
        !position && current != nullptr && current->schema->holds == Schema::Holds::Steps)
        position = StepPosition{current->id, current->children.size()};
    if (!position || !accepts(*position, {})) {
        position = nextFreePosition(m_state.selectedId, schema.role);
        if (const std::vector<Step>& steps = chain().root.children;
            schema.type == "Tap" && position->parentId.empty() && position->index >= steps.size())
            position->index = std::size_t(std::ranges::find_if(steps, addsNoise) - steps.begin());
    }
    for (const Parameter* parameter : schema.parameters) {
        if (parameter->kind == Parameter::Kind::Paths && !parameter->demoPath.empty())
            fresh.setting(parameter->name) = Setting::fixed(std::string(parameter->demoPath));
    }
    edit(tr("adding %1").arg(text(schema.label)), [&](State& state) { insertStep(state, *position, fresh); });
}

void ChainDocument::paste(Chain steps) {
    forEachStepInChain(steps, [this](Step& each, int) {
        if (step(each.id) != nullptr)
            each.id.clear();
    });
    const Step* current = selected();
    const bool intoGroup = current != nullptr && current->schema->holds == Schema::Holds::Steps &&
                           accepts({current->id, 0}, {}) && current->children.empty();
    const StepPosition position =
        intoGroup ? StepPosition{current->id, 0} : nextFreePosition(m_state.selectedId, Schema::Role::Transform);
    edit(tr("pasting"), [&](State& state) {
        // The steps go in together, so that a fresh id cannot be one that a later step brings along.
        const auto insert = [](Step& parent, std::size_t index, const std::vector<Step>& fresh) {
            const auto at = parent.children.begin() + std::ptrdiff_t(std::min(index, parent.children.size()));
            return parent.children.insert(at, fresh.begin(), fresh.end());
        };
        const Step* first = nullptr;
        if (std::optional<Step>& features = state.chain.features; steps.features && features) {
            const auto placed = insert(*features, features->children.size(), steps.features->children);
            first = steps.features->children.empty() ? &*features : &*placed;
        } else if (steps.features) {
            first = &features.emplace(*steps.features);
        }
        if (!steps.root.children.empty())
            first = &*insert(stepOrRoot(state.chain, position.parentId), position.index, steps.root.children);
        assignIds(state.chain);
        if (first != nullptr)
            state.selectedId = first->id;
    });
}

void ChainDocument::remove(const std::string& id) {
    if (step(id) == nullptr)
        return;
    const StepPosition position = positionOf(id);
    edit(tr("removing %1").arg(title(id)), [&](State& state) {
        if (isFilterbank(id)) {
            state.selectedId.clear();
            return state.chain.features.reset();
        }
        takeStep(state.chain, position);
        const std::vector<Step>& siblings = stepOrRoot(state.chain, position.parentId).children;
        state.selectedId =
            siblings.empty() ? position.parentId : siblings[std::min(position.index, siblings.size() - 1)].id;
    });
}

void ChainDocument::duplicate(const std::string& id) {
    if (step(id) == nullptr || isFilterbank(id))
        return;
    Step copy = *step(id);
    copy.id.clear();
    forEachStep(copy, [](Step& inner, int) { inner.id.clear(); });
    const StepPosition position = nextFreePosition(id, copy.schema->role);
    edit(tr("duplicating %1").arg(title(id)), [&](State& state) { insertStep(state, position, copy); });
}

void ChainDocument::toggleBypass(const std::string& id) {
    if (step(id) != nullptr)
        editStep(tr("bypass of %1").arg(title(id)), id, [](Step& each) { each.enabled = !each.enabled; });
}

void ChainDocument::wrap(const std::string& id, const Schema& group) {
    if (step(id) == nullptr || step(id)->schema->role != group.role)
        return;
    const StepPosition position = positionOf(id);
    edit(tr("grouping %1").arg(title(id)), [&](State& state) {
        Step parent = makeStep(group);
        parent.children = {takeStep(state.chain, position)};
        std::swap(parent.weight, parent.children.front().weight); // The group inherits the step's weight.
        insertStep(state, position, std::move(parent));
    });
}

void ChainDocument::move(const std::string& id, const StepPosition& position) {
    if (step(id) == nullptr || !accepts(position, id))
        return;
    const StepPosition from = positionOf(id);
    StepPosition to = position;
    if (from.parentId == to.parentId && from.index < to.index)
        --to.index;
    edit(tr("moving %1").arg(title(id)), [&](State& state) { insertStep(state, to, takeStep(state.chain, from)); });
}

void ChainDocument::nudge(const std::string& id, int direction) {
    const Step* parent = parentOf(chain(), id);
    if (parent == nullptr)
        return;
    StepPosition position = positionOf(id);
    const bool down = direction > 0;
    if (down ? position.index + 1 < parent->children.size() : position.index > 0) {
        const Step& neighbour = parent->children[down ? position.index + 1 : position.index - 1];
        if (neighbour.schema->holds == Schema::Holds::Steps)
            position = {neighbour.id, down ? 0 : neighbour.children.size()};
        else
            position.index = down ? position.index + 2 : position.index - 1; // Counted before the step is removed.
    } else if (!position.parentId.empty() && !isFilterbank(position.parentId)) {
        do
            position = positionOf(position.parentId);
        while (!accepts(position, id));
        position.index += down ? 1 : 0;
    }
    move(id, position);
}

} // namespace sonoloom::ui
