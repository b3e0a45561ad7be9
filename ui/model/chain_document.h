// The chain being edited, with its seed, its file and its history, and the snapshots that can take its place.
#pragma once

#include "core/chain/chain.h"
#include "ui/model/wording.h"

#include <QString>
#include <QUndoStack>

#include <functional>
#include <map>
#include <memory>
#include <vector>

namespace sonoloom::ui {

// Where a step goes. An empty parent is the top level.
struct StepPosition {
    std::string parentId;
    std::size_t index = 0;
};

class ChainDocument : public QObject {
    Q_OBJECT
public:
    // Everything that undo restores.
    struct State {
        Chain chain;
        std::uint64_t seed = 0;
        Path file;   // Empty until it is saved.
        Chain saved; // What the file, or the preset, holds.
        std::string selectedId;
        std::shared_ptr<const Chain> opened; // As it was when it was opened, imported or chosen.
        int serial = 0;                      // The document gives each such chain and each snapshot its own.
        bool fileIsNewer = false;            // Another chain or program has written the file since, so Save must ask.

        bool modified() const { return chain != saved; }
    };

    explicit ChainDocument(QObject* parent = nullptr);
    ~ChainDocument() override;

    const State& state() const { return m_state; }
    const Chain& chain() const { return m_state.chain; }
    std::uint64_t seed() const { return m_state.seed; }
    bool modified() const { return m_state.modified(); }
    QUndoStack& history() { return *m_snapshots[m_shown].history; } // Of the chain on show.

    // Null for an empty or unknown id.
    const Step* step(const std::string& id) const;
    const Step* selected() const { return step(m_state.selectedId); }

    // From colourIndicesOf(); -1 for an unknown id.
    int colourIndex(const std::string& id) const;

    // The label, numbered if the chain has several of the type. A step that has gone keeps its title.
    QString title(const std::string& id) const;

    // Starts afresh with those snapshots, and shows one of them.
    void reset(std::vector<State> snapshots, std::size_t shown = 0);

    // Every other chain comes on show through here, which keeps an unsaved one as a snapshot.
    void replace(const QString& undoText, State state);

    // Drops the unsaved snapshots and goes back to the saved chain, so that no edit returns at the next start.
    void discardEdits();

    // Says what the file now holds, and that it is the file of the chain with that serial, if there is one.
    void markSaved(const Path& file, const Chain& chain, int serial);

    // Snapshots are chains side by side, each with its own file and history. They share the seed. The chain on show is
    // always one of them.
    std::size_t snapshotCount() const { return m_snapshots.size(); }
    std::size_t shownSnapshot() const { return m_shown; }
    const State& snapshot(std::size_t index) const { return index == m_shown ? m_state : m_snapshots[index].state; }
    QString snapshotTitle(std::size_t index) const;
    void takeSnapshot();
    void showSnapshot(std::size_t index);
    void removeSnapshot(std::size_t index);

    // To the one that was shown before. If none has been since the chain was opened and changed, the chain as it was
    // opened becomes one. False if there is nothing to switch to.
    bool switchSnapshot();

    void select(const std::string& id);

    // Edits between these two undo as one.
    void beginGesture() { m_gesture = ++m_lastGesture; }
    void endGesture() { m_gesture = 0; }

    void setChain(const QString& undoText, const Chain& chain);
    void setSeed(std::uint64_t seed);
    void editStep(const QString& undoText, const std::string& id, const std::function<void(Step&)>& change);

    // By default into the selected group, else after the selected step. A filterbank replaces the chain's own, and
    // a step that changes features goes into it. A tap that would come last goes before the noise.
    void add(const Schema& schema, std::optional<StepPosition> position = {}) {
        add(makeStep(schema), std::move(position));
    }
    void add(Step fresh, std::optional<StepPosition> position = {});

    // Adds the steps of that chain after the selected step, or into a selected group that is empty. Those of its
    // features join the chain's own. Only an id that is taken changes.
    void paste(Chain steps);
    void remove(const std::string& id);
    void duplicate(const std::string& id);
    void toggleBypass(const std::string& id);
    void wrap(const std::string& id, const Schema& group);

    // Whether a step may go to that position. For a new step, `id` is empty and `role` is its role. The index counts a
    // moved step where it is now.
    bool accepts(const StepPosition& position, const std::string& id,
                 Schema::Role role = Schema::Role::Transform) const;
    void move(const std::string& id, const StepPosition& position);

    // Moves a step one place up (-1) or down (1), into and out of groups.
    void nudge(const std::string& id, int direction);
    StepPosition positionOf(const std::string& id) const;

signals:
    void changed(); // The chain or the seed.
    void selectionChanged();
    void fileChanged();
    void snapshotsChanged();
    void historyChanged();
    void replaced();    // Another chain has come on show.
    void keptUnsaved(); // The one before it has become a snapshot.
    void undone();

private:
    class Change;

    struct Snapshot {
        State state; // Out of date for the one on show.
        std::unique_ptr<QUndoStack> history;
    };

    Snapshot makeSnapshot(State state);
    void insertSnapshot(State state);

    // The first returns the serial of the snapshot that it made, or 0. The second takes that back if it is untouched.
    int keepUnsaved(const Chain& next);
    void dropKept(int serial);

    void edit(const QString& undoText, const std::function<void(State&)>& change);
    void setState(State state);
    StepPosition nextFreePosition(const std::string& id, Schema::Role role) const;
    void addToFeatures(const Schema& schema, std::optional<StepPosition> position);
    bool isFilterbank(const std::string& id) const { return chain().features && chain().features->id == id; }

    State m_state;
    std::map<std::string, int> m_colours;
    int m_gesture = 0;
    int m_lastGesture = 0;
    std::vector<Snapshot> m_snapshots;
    std::size_t m_shown = 0;
    std::size_t m_shownBefore = 0;
    int m_uncomparedSerial = 0; // Of the chain that was opened last, until a snapshot is taken or shown.
    int m_lastSerial = 0;
    std::map<Path, Chain> m_files;               // What each holds, as far as the window knows.
    std::map<std::string, const Schema*> m_seen; // By id, also of steps that have gone.
};

} // namespace sonoloom::ui
