// The chain being edited, with its seed, its file and its history.
#pragma once

#include "core/chain/chain.h"
#include "ui/model/wording.h"

#include <QString>
#include <QUndoStack>

#include <functional>
#include <map>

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
    };

    explicit ChainDocument(QObject* parent = nullptr) : QObject(parent) {}

    const State& state() const { return m_state; }
    const Chain& chain() const { return m_state.chain; }
    std::uint64_t seed() const { return m_state.seed; }
    bool modified() const { return m_state.chain != m_state.saved; }
    QUndoStack& history() { return m_history; }

    // Null for an empty or unknown id.
    const Step* step(const std::string& id) const;
    const Step* selected() const { return step(m_state.selectedId); }

    // From colourIndicesOf(); -1 for an unknown id.
    int colourIndex(const std::string& id) const;

    // The label, numbered if the chain has several of the type.
    QString title(const std::string& id) const;

    // Starts a new history.
    void reset(State state);
    void replace(const QString& undoText, State state);

    // Goes back to the saved chain, so that unsaved edits do not return at the next start.
    void discardEdits();
    void markSaved(const Path& file, const Chain& chain);
    void select(const std::string& id);

    // Edits between these two undo as one.
    void beginGesture() { m_gesture = ++m_lastGesture; }
    void endGesture() { m_gesture = 0; }

    void setSeed(std::uint64_t seed);
    void editStep(const QString& undoText, const std::string& id, const std::function<void(Step&)>& change);

    // By default into the selected group, else after the selected step. A filterbank replaces the chain's own, and
    // a step that changes features goes into it.
    void add(const Schema& schema, std::optional<StepPosition> position = {});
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

private:
    class Change;

    void edit(const QString& undoText, const std::function<void(State&)>& change);
    void setState(State state);
    StepPosition nextFreePosition(const std::string& id, Schema::Role role) const;
    void addToFeatures(const Schema& schema, std::optional<StepPosition> position);
    bool isFilterbank(const std::string& id) const { return chain().features && chain().features->id == id; }

    State m_state;
    std::map<std::string, int> m_colours;
    int m_gesture = 0;
    int m_lastGesture = 0;
    QUndoStack m_history;
};

} // namespace sonoloom::ui
