// The form that edits a batch's settings.
#pragma once

#include "ui/model/batch_settings.h"

#include <QString>
#include <QWidget>

#include <functional>
#include <vector>

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QLayout;
class QLineEdit;
class QSpinBox;

namespace sonoloom::ui {

class BatchForm : public QWidget {
    Q_OBJECT
public:
    // `cutControls` get a row that shows while inputs are cut.
    BatchForm(BatchSettings& settings, ChainDocument& document, QWidget* cutControls);

    // The fields for the shard. The caller places them, beside the button that starts it.
    QWidget* shardFields() const { return m_shardFields; }

    // The row for lists shows only for one, or while it is filled in.
    void setInputIsList(bool isList);

signals:
    void listOptionsEntered();

private:
    using Values = BatchSettings::Values;

    QLayout* segmentFields();
    QLayout* labelFields();
    QLayout* listFields();
    QLineEdit* textField(const QString& name, const QString& help, const QString& whenEmpty);
    QLayout* withBrowseButton(QLineEdit* field, const QString& name);

    // Each of these ties a control to one of the values, in both directions.
    QLineEdit* bind(QLineEdit* field, const std::function<Path&(Values&)>& value);
    QCheckBox* bind(QCheckBox* box, const std::function<bool&(Values&)>& value);
    QSpinBox* bind(QSpinBox* box, const std::function<int&(Values&)>& value);
    QDoubleSpinBox* bind(QDoubleSpinBox* box, double Segmenting::*value);
    template <class Choices>
    QComboBox* bind(QComboBox* menu, std::optional<typename Choices::value_type> Values::*value, Choices choices);

    void edit(const std::function<void(Values&)>& change);
    void showValues();

    BatchSettings& m_settings;
    std::vector<std::function<void(Values&)>> m_updates; // Each brings some controls up to date.
    QLineEdit* m_input = nullptr;
    QLineEdit* m_audioRoot = nullptr;
    QWidget* m_shardFields = nullptr;
    bool m_inputIsList = false;
    bool m_showing = false;
};

} // namespace sonoloom::ui
