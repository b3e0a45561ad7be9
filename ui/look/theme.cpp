#include "ui/look/theme.h"

#include "ui/model/step_colours.h"

#include "ui/look/icons.h"

#include <QApplication>
#include <QFontDatabase>
#include <QIcon>
#include <QPainter>
#include <QPalette>
#include <QProxyStyle>
#include <QString>
#include <QStyleOption>
#include <QWidget>

#include <array>
#include <cmath>

namespace sonoloom::ui {
namespace {

Theme makeTheme(bool dark) {
    if (dark)
        return {true,     0x14161a, 0x1f2228, 0x181a1f, 0x2b2f37, 0x373c46, 0xe6e8ec,
                0x9ba3b0, 0x52c2d6, 0x08252b, 0xff8278, 0xf0b955, 0x6fcf8f};
    return {false,    0xdde0e5, 0xf3f4f6, 0xffffff, 0xffffff, 0xcbd0d8, 0x1b1f27,
            0x596170, 0x08758b, 0xffffff, 0xc22f26, 0x925f00, 0x1c7a41};
}

Theme& currentTheme() {
    static Theme current = makeTheme(true);
    return current;
}

class Style final : public QProxyStyle {
public:
    Style() : QProxyStyle("Fusion") {}

    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* result) const override {
        // A click leaves the focus where it was, so that Space still plays.
        if (hint == SH_Button_FocusPolicy)
            return Qt::TabFocus;
        if (hint == SH_DialogButtonBox_ButtonsHaveIcons || hint == SH_ComboBox_Popup || hint == SH_EtchDisabledText)
            return 0;
        return QProxyStyle::styleHint(hint, option, widget, result);
    }

    int pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const override {
        return metric == PM_ToolBarIconSize ? 16 : QProxyStyle::pixelMetric(metric, option, widget);
    }

    QIcon standardIcon(StandardPixmap which, const QStyleOption* option, const QWidget* widget) const override {
        if (which == SP_LineEditClearButton || which == SP_TitleBarCloseButton)
            return icon(Glyph::Close);
        return QProxyStyle::standardIcon(which, option, widget);
    }

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        if (element != PE_IndicatorCheckBox) {
            QProxyStyle::drawPrimitive(element, option, painter, widget);
            return;
        }
        const bool on = option->state.testFlag(State_On);
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->setOpacity(option->state.testFlag(State_Enabled) ? 1 : 0.4);
        painter->setPen(on ? theme().accent : theme().muted);
        painter->setBrush(on ? theme().accent : theme().well);
        painter->drawRoundedRect(QRectF(option->rect).adjusted(0.5, 0.5, -0.5, -0.5), 3, 3);
        if (on)
            paintGlyph(*painter, Glyph::Check, option->rect, theme().onAccent);
        painter->restore();
    }
};

constexpr auto styleSheet = R"(
QMainWindow::separator { background: $window; width: 4px; height: 4px; }
QMenuBar, QToolBar, QStatusBar { background: $window; border: none; }
QMenuBar::item { padding: 4px 9px; border-radius: 4px; }
QMenuBar::item:selected { background: $raised; }
QMenu { background: $panel; border: 1px solid $line; padding: 4px; }
QMenu::item { padding: 5px 20px 5px 10px; border-radius: 4px; }
QMenu::item:selected { background: $tint; }
QMenu::item:disabled { color: $off; }
QMenu::icon, QMenu::indicator { left: 5px; }
QMenu::separator { height: 1px; background: $line; margin: 4px 6px; }
QToolBar { padding: 0 6px 4px 6px; spacing: 3px; }
QToolBar::separator { background: $line; width: 1px; margin: 5px 7px; }
QStatusBar::item { border: none; }
QToolTip { background: $raised; color: $text; border: 1px solid $line; padding: 4px; }
QLabel[tone="muted"] { color: $muted; }
QLabel[tone="danger"] { color: $danger; }
QLabel[tone="warning"] { color: $warning; }
QLabel[tone="good"] { color: $good; }
QToolButton { border: 1px solid transparent; border-radius: 5px; padding: 3px; background: transparent; }
QToolBar QToolButton { padding: 4px; }
QToolButton:hover { background: $hover; }
QToolButton:checked, QToolButton:pressed { background: $tint; }
QToolButton::menu-indicator { image: none; }
QToolButton[segment="true"] { border-color: $line; padding: 3px 6px; }
QToolButton[segment="true"]:checked { background: $accent; border-color: $accent; color: $onAccent; }
QPushButton { background: $raised; border: 1px solid $line; border-radius: 5px; padding: 4px 12px; }
QPushButton:hover { border-color: $muted; }
QPushButton:pressed, QPushButton:checked { background: $tint; }
QPushButton[primary="true"] { background: $accent; border-color: $accent; color: $onAccent; font-weight: 600; }
QPushButton:disabled { background: transparent; border-color: $line; color: $off; }
QPushButton::menu-indicator { image: none; }
QPushButton:focus, QToolButton:focus, QToolButton[segment="true"]:focus { border-color: $text; }
QLineEdit, QAbstractSpinBox, QComboBox { background: $well; border: 1px solid $line; border-radius: 5px; padding: 3px 5px; }
QAbstractSpinBox { padding: 2px 3px; }
QLineEdit:focus, QAbstractSpinBox:focus, QComboBox:focus { border-color: $accent; }
QLineEdit:disabled, QAbstractSpinBox:disabled, QComboBox:disabled { background: transparent; color: $off; }
QLineEdit QToolButton { padding: 0; border: none; }
QComboBox { padding-left: 7px; }
QComboBox::drop-down { border: none; width: 18px; }
QComboBox::down-arrow { image: url(:/icons/chevron.png); width: 12px; height: 12px; }
QComboBox[flat="true"] { background: transparent; border-color: transparent; color: $muted; padding: 1px 0 1px 5px; }
QComboBox[flat="true"]:hover, QComboBox[flat="true"]:focus { border-color: $accent; color: $text; }
QAbstractItemView { background: $panel; border: none; outline: none; selection-background-color: $tint; selection-color: $text; }
QComboBox QAbstractItemView { border: 1px solid $line; }
QPlainTextEdit { background: $well; border: none; }
QScrollArea { border: none; }
QHeaderView::section { background: $panel; color: $muted; border: none; border-bottom: 1px solid $line; padding: 3px 4px; }
QTabBar::tab { color: $muted; padding: 6px 11px 5px 11px; border-bottom: 2px solid transparent; font-weight: 600; }
QTabBar::tab:hover, QTabBar::tab:focus { color: $accent; }
QTabBar::tab:selected { color: $text; border-bottom-color: $accent; }
QProgressBar { background: $line; border: none; border-radius: 3px; max-height: 6px; }
QProgressBar::chunk { background: $accent; border-radius: 3px; }
QScrollBar { background: transparent; }
QScrollBar:vertical { width: 10px; }
QScrollBar:horizontal { height: 10px; }
QScrollBar::handle { background: $line; border-radius: 3px; margin: 2px; }
QScrollBar::handle:vertical { min-height: 24px; }
QScrollBar::handle:horizontal { min-width: 24px; }
QScrollBar::handle:hover { background: $muted; }
QScrollBar::handle:disabled { background: transparent; }
QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
QFrame#notice { background: $tint; border-radius: 5px; }
QFrame#notice[tone="danger"] { background: $alarm; }
)";

QPalette paletteOf(const Theme& colours) {
    QPalette palette(colours.raised, colours.panel);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, colours.text);
        palette.setColor(QPalette::Disabled, role, faded(colours.muted, 0.6));
    }
    palette.setColor(QPalette::Base, colours.well);
    palette.setColor(QPalette::AlternateBase, colours.panel);
    palette.setColor(QPalette::ToolTipBase, colours.raised);
    palette.setColor(QPalette::PlaceholderText, colours.muted);
    palette.setColor(QPalette::Highlight, colours.accent);
    palette.setColor(QPalette::HighlightedText, colours.onAccent);
    palette.setColor(QPalette::Link, colours.accent);
    return palette;
}

} // namespace

QColor Theme::step(int colourIndex) const {
    static constexpr std::array<QRgb, stepColourCount> onDark{0x6ea8fe, 0xf5a04c, 0x5fcf97, 0xee7fae, 0xb197fc,
                                                              0xe0cd55, 0x59d0d6, 0xf4806e, 0xa3cf62, 0xc9a487};
    static constexpr std::array<QRgb, stepColourCount> onLight{0x3478dc, 0xdd7a12, 0x1f9d62, 0xd24a88, 0x845ee0,
                                                               0xa89200, 0x0f9aa3, 0xd9503b, 0x679a1c, 0x9a6f4c};
    return colourIndex < 0 ? muted : QColor((dark ? onDark : onLight)[std::size_t(colourIndex) % onDark.size()]);
}

const Theme& theme() {
    return currentTheme();
}

void applyTheme(bool dark) {
    if (qApp->styleSheet().isEmpty()) {
        QApplication::setStyle(new Style);
        if (QFontDatabase::hasFamily("Inter"))
            QApplication::setFont(QFont("Inter", std::max(9, QApplication::font().pointSize() - 1)));
    }
    const Theme& colours = currentTheme() = makeTheme(dark);
    QString sheet = styleSheet;
    const std::initializer_list<std::pair<const char*, QColor>> names{{"$window", colours.window},
                                                                      {"$panel", colours.panel},
                                                                      {"$well", colours.well},
                                                                      {"$raised", colours.raised},
                                                                      {"$line", colours.line},
                                                                      {"$text", colours.text},
                                                                      {"$muted", colours.muted},
                                                                      {"$accent", colours.accent},
                                                                      {"$onAccent", colours.onAccent},
                                                                      {"$danger", colours.danger},
                                                                      {"$warning", colours.warning},
                                                                      {"$good", colours.good},
                                                                      {"$tint", faded(colours.accent, 0.2)},
                                                                      {"$hover", faded(colours.muted, 0.18)},
                                                                      {"$off", faded(colours.muted, 0.6)},
                                                                      {"$alarm", faded(colours.danger, 0.2)}};
    for (const auto& [name, colour] : names)
        sheet.replace(name, colour.name(QColor::HexArgb));
    QApplication::setPalette(paletteOf(colours));
    qApp->setStyleSheet(sheet);
}

QColor faded(QColor colour, double opacity) {
    colour.setAlphaF(float(opacity));
    return colour;
}

QFont smallFont() {
    QFont font = QApplication::font();
    font.setPointSizeF(font.pointSizeF() * 0.9);
    return font;
}

QFont strongFont() {
    QFont font = QApplication::font();
    font.setWeight(QFont::DemiBold);
    return font;
}

const QList<QRgb>& levelColours() {
    // Nine stops of the public-domain "magma" map.
    static constexpr std::array<QRgb, 9> stops{0x000004, 0x1d1147, 0x51127c, 0x832681, 0xb73779,
                                               0xe75263, 0xfc8961, 0xfec488, 0xfcfdbf};
    static const QList<QRgb> colours = [] {
        QList<QRgb> all;
        for (std::size_t level = 0; level < 256; ++level) {
            const auto between = [&](int (*channel)(QRgb)) {
                return int(
                    std::lerp(channel(stops[level / 32]), channel(stops[level / 32 + 1]), double(level % 32) / 32));
            };
            all << qRgb(between(qRed), between(qGreen), between(qBlue));
        }
        return all;
    }();
    return colours;
}

} // namespace sonoloom::ui
