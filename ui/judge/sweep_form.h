// Chooses what to sweep: one of the chain's parameters with its values, the chain as it is, or the robustness suite.
#pragma once

#include "ui/model/evaluation_controller.h"

#include <QWidget>

class QBoxLayout;
class QComboBox;
class QLineEdit;

namespace sonoloom::ui {

class SweepForm : public QWidget {
    Q_OBJECT
public:
    explicit SweepForm(const ChainDocument& document);

    // Throws UsageError for a value that cannot be read.
    SweepRequest request() const;

signals:
    void submitted();

protected:
    void resizeEvent(QResizeEvent* event) override;

private:
    void arrangeFields();
    void listParameters();
    void suggestValues();
    std::pair<const Step*, const Parameter*> chosen() const;

    const ChainDocument& m_document;
    QComboBox* m_parameter;
    QLineEdit* m_values;
    QComboBox* m_size;
    QBoxLayout* m_fields;
    bool m_isChosenByUser = false;
};

} // namespace sonoloom::ui
