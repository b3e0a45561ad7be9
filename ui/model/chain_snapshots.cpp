// The part of ChainDocument that keeps several chains side by side, and knows which of them are saved.
#include "ui/model/chain_document.h"

#include <QUndoStack>

#include <algorithm>
#include <utility>

namespace sonoloom::ui {
namespace {

QString chainName(const ChainDocument::State& state) {
    return !state.file.empty()         ? pathText(state.file.stem())
           : !state.chain.name.empty() ? text(state.chain.name)
                                       : ChainDocument::tr("Untitled");
}

} // namespace

ChainDocument::Snapshot ChainDocument::makeSnapshot(State state) {
    state.serial = ++m_lastSerial;
    auto history = std::make_unique<QUndoStack>();
    connect(history.get(), &QUndoStack::indexChanged, this, &ChainDocument::historyChanged);
    return {std::move(state), std::move(history)};
}

ChainDocument::~ChainDocument() {
    for (const Snapshot& each : m_snapshots)
        each.history->disconnect(this);
}

void ChainDocument::reset(std::vector<State> snapshots, std::size_t shown) {
    std::vector<Snapshot> earlier = std::exchange(m_snapshots, {});
    for (State& state : snapshots) {
        const bool wasImported = state.saved == Chain();
        state.opened = std::make_shared<Chain>(wasImported ? state.chain : state.saved);
        m_snapshots.push_back(makeSnapshot(std::move(state)));
    }
    m_shown = shown;
    m_shownBefore = shown > 0 ? shown - 1 : m_snapshots.size() - 1;
    setState(m_snapshots[shown].state);
    emit snapshotsChanged();
    emit historyChanged();
}

void ChainDocument::discardEdits() {
    std::vector<State> kept;
    for (std::size_t index = 0; index < snapshotCount(); ++index)
        if (index != m_shown && !snapshot(index).modified())
            kept.push_back(snapshot(index));
    const std::size_t shown = kept.size();
    kept.push_back(m_state);
    kept.back().chain = m_state.saved;
    reset(std::move(kept), shown);
}

void ChainDocument::markSaved(const Path& file, const Chain& chain, int serial) {
    m_files[file] = chain;
    for (std::size_t index = 0; index < snapshotCount(); ++index) {
        State& state = index == m_shown ? m_state : m_snapshots[index].state;
        if (state.serial == serial)
            state.file = file;
        if (state.file != file)
            continue;
        state.fileIsNewer =
            state.serial != serial && state.chain != chain && (state.fileIsNewer || state.saved != chain);
        state.saved = chain;
    }
    emit fileChanged();
    emit snapshotsChanged();
}

QString ChainDocument::snapshotTitle(std::size_t index) const {
    const QString name = chainName(snapshot(index));
    int rank = 1;
    for (std::size_t earlier = 0; earlier < index; ++earlier)
        rank += chainName(snapshot(earlier)) == name ? 1 : 0;
    return rank > 1 ? name + " (" + QString::number(rank) + ')' : name;
}

// It takes the place of the chain on show, which is the newest and goes last. So the others keep their titles.
void ChainDocument::insertSnapshot(State state) {
    m_snapshots.push_back(makeSnapshot(std::move(state)));
    std::swap(m_snapshots[m_shown], m_snapshots.back());
    m_shownBefore = std::exchange(m_shown, snapshotCount() - 1);
    emit snapshotsChanged();
}

void ChainDocument::takeSnapshot() {
    m_uncomparedSerial = 0;
    insertSnapshot(m_state);
}

void ChainDocument::showSnapshot(std::size_t index) {
    if (index == m_shown || index >= snapshotCount())
        return;
    endGesture();
    m_uncomparedSerial = 0;
    State next = m_snapshots[index].state;
    next.seed = seed();
    // The form stays on the step that is being compared.
    if (m_state.selectedId.empty() || findStep(next.chain, m_state.selectedId) != nullptr)
        next.selectedId = m_state.selectedId;
    m_snapshots[m_shown].state = m_state;
    m_shownBefore = std::exchange(m_shown, index);
    setState(std::move(next));
    emit snapshotsChanged();
    emit historyChanged();
    emit replaced();
}

bool ChainDocument::switchSnapshot() {
    const bool wasChanged = m_state.opened && *m_state.opened != chain();
    if (snapshotCount() == 1 && !wasChanged)
        return false;
    if (wasChanged && (snapshotCount() == 1 || m_state.serial == m_uncomparedSerial)) {
        State first = m_state;
        first.chain = *m_state.opened;
        first.fileIsNewer = first.fileIsNewer || first.modified();
        insertSnapshot(std::move(first));
    }
    showSnapshot(m_shownBefore);
    return true;
}

void ChainDocument::removeSnapshot(std::size_t index) {
    if (snapshotCount() == 1 || index >= snapshotCount())
        return;
    if (index == m_shown)
        showSnapshot(m_shownBefore);
    // It goes last, since a history tells of its own end, and the listeners look at the others.
    const Snapshot removed = std::move(m_snapshots[index]);
    m_snapshots.erase(m_snapshots.begin() + std::ptrdiff_t(index));
    m_shown -= m_shown > index ? 1 : 0;
    if (m_shownBefore == index)
        m_shownBefore = m_shown > 0 ? m_shown - 1 : snapshotCount() - 1;
    else
        m_shownBefore -= m_shownBefore > index ? 1 : 0;
    emit snapshotsChanged();
}

int ChainDocument::keepUnsaved(const Chain& next) {
    if (!modified() || chain() == next || (chain().root.children.empty() && !chain().features))
        return 0;
    for (std::size_t index = 0; index < snapshotCount(); ++index) {
        if (index != m_shown && snapshot(index).chain == chain()) {
            m_shownBefore = index;
            return 0;
        }
    }
    insertSnapshot(m_state);
    emit keptUnsaved();
    return snapshot(m_shownBefore).serial;
}

void ChainDocument::dropKept(int serial) {
    for (std::size_t index = 0; index < snapshotCount(); ++index) {
        const Snapshot& kept = m_snapshots[index];
        if (index != m_shown && kept.state.serial == serial && kept.history->count() == 0 &&
            kept.state.file == m_state.file)
            return removeSnapshot(index);
    }
}

} // namespace sonoloom::ui
