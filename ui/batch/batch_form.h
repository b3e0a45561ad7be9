// The settings of a batch.
#pragma once

#include "ui/look/controls.h"
#include "ui/model/batch_controller.h"

#include <QString>
#include <QWidget>

class QCheckBox;
class QDoubleSpinBox;
class QFormLayout;

namespace sonoloom::ui {

class BatchForm : public QWidget {
    Q_OBJECT
public:
    explicit BatchForm(ChainDocument& document);

    // With the chain and the seed on show.
    BatchRequest job() const;

    // Fills in the input and an output folder beside it, once for each folder or list that is opened.
    void suggestFolders(const ClipRef& clip);

    // The same for a list that could not be opened.
    void suggestList(const Path& list);

    // The rows for lists show only for one, or while they are filled in.
    void setInputIsList(bool isList);

signals:
    void changed();
    void listOptionsEntered();

private:
    void suggest(const Path& input, const Path& name, const ListOptions& list);
    void showRowsThatApply();
    QDoubleSpinBox* secondsField(const QString& name, const QString& help, const QString& zero);
    QLineEdit* pathField(const QString& name, const QString& help);
    QToolButton* browseButton(QLineEdit* field, const QString& name);

    ChainDocument& m_document;
    Path m_suggestedFor;
    QLineEdit* m_input;
    QLineEdit* m_output;
    QSpinBox* m_copies;
    QComboBox* m_format;
    QComboBox* m_encoding;
    QCheckBox* m_overwrite;
    QCheckBox* m_labels;
    QLineEdit* m_labelPath;
    QLineEdit* m_pair;
    QSpinBox* m_segment;
    QDoubleSpinBox* m_hop;
    QDoubleSpinBox* m_shortest;
    QSpinBox* m_shard;
    QSpinBox* m_shards;
    QCheckBox* m_replay;
    QLineEdit* m_columns;
    QLineEdit* m_audioRoot;
    QCheckBox* m_keepSpeakers;
    QFormLayout* m_rows;
    bool m_inputIsList = false;
};

} // namespace sonoloom::ui
