find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets PrintSupport)
# Debian describes QCustomPlot to CMake, and Fedora only to pkg-config.
find_package(QCustomPlotQt6 CONFIG QUIET)
if(NOT QCustomPlotQt6_FOUND)
    pkg_check_modules(qcustomplot IMPORTED_TARGET GLOBAL qcustomplot-qt6>=2.1)
    if(NOT qcustomplot_FOUND)
        message(FATAL_ERROR "The window needs QCustomPlot 2.1 for Qt 6: libqcustomplot-dev on Debian, and "
            "qcustomplot-qt6-devel on Fedora. -DSONOLOOM_WINDOW=OFF builds without the window.")
    endif()
    add_library(QCustomPlotQt6::QCustomPlotQt6 ALIAS PkgConfig::qcustomplot)
endif()
pkg_check_modules(portaudio REQUIRED IMPORTED_TARGET portaudio-2.0)

add_library(sonoloom_ui STATIC ${PROJECT_SOURCE_DIR}/resources/icons/icons.qrc)
set_target_properties(sonoloom_ui PROPERTIES AUTOMOC ON AUTORCC ON)
target_link_libraries(sonoloom_ui
    PUBLIC sonoloom_core Qt6::Widgets Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6
    PRIVATE PkgConfig::portaudio)

# The heavy loops are in core/, and Qt code compiles much faster this way.
target_compile_options(sonoloom_ui PRIVATE $<$<NOT:$<CONFIG:Debug>>:-O1> ${sonoloom_checks_as_calls})
target_precompile_headers(sonoloom_ui PRIVATE
    <QtWidgets> <qcustomplot.h> <condition_variable> <deque> <filesystem> <ranges> <span> <thread>)

target_sources(sonoloom_ui PRIVATE
    audio/features_panel.cpp
    audio/label_strip.cpp
    audio/lane.cpp
    audio/lane_titles.cpp
    audio/selection_spectra.cpp
    audio/signal_chooser.cpp
    audio/waveform_panel.cpp
    audio/waveform_view.cpp
    audio/waveform_view_painting.cpp
    batch/batch_form.cpp
    batch/batch_panel.cpp
    batch/batch_progress.cpp
    batch/clip_controls.cpp
    batch/rate_menu.cpp
    batch/warning_list.cpp
    chain/band_editor.cpp
    chain/bank_view.cpp
    chain/catalogue_panel.cpp
    chain/chain_panel.cpp
    chain/chain_tree.cpp
    chain/height_share.cpp
    chain/parameter_editor.cpp
    chain/range_slider.cpp
    chain/response_view.cpp
    chain/step_card.cpp
    chain/step_form.cpp
    clips/clip_table.cpp
    clips/clips_panel.cpp
    code/code_editor.cpp
    code/code_panel.cpp
    commands/commands.cpp
    commands/dialogs.cpp
    commands/manual.cpp
    judge/answer_list.cpp
    judge/judge_dialogs.cpp
    judge/judge_page.cpp
    judge/judge_panel.cpp
    judge/model_panel.cpp
    judge/plot_targets.cpp
    judge/reference_panel.cpp
    judge/set_plots.cpp
    judge/survey_panel.cpp
    judge/survey_plots.cpp
    judge/sweep_form.cpp
    look/controls.cpp
    look/icons.cpp
    look/plot.cpp
    look/scales.cpp
    look/theme.cpp
    model/audio_output.cpp
    model/bank_browser.cpp
    model/batch_controller.cpp
    model/batch_settings.cpp
    model/batch_table.cpp
    model/ceiling_alert.cpp
    model/chain_differences.cpp
    model/chain_document.cpp
    model/chain_draft.cpp
    model/chain_files.cpp
    model/chain_snapshots.cpp
    model/clip_labels.cpp
    model/clip_list.cpp
    model/copied_steps.cpp
    model/cost_rows.cpp
    model/engine_host.cpp
    model/estimate_text.cpp
    model/evaluation_controller.cpp
    model/exporter.cpp
    model/lane_measures.cpp
    model/open_clip.cpp
    model/player.cpp
    model/preview.cpp
    model/profile.cpp
    model/profiler.cpp
    model/session.cpp
    model/snippets.cpp
    model/step_colours.cpp
    model/survey_controller.cpp
    model/trace_follower.cpp
    model/warning_text.cpp
    model/wording.cpp
    model/workbench.cpp
    model/worker.cpp
    profile/cost_table.cpp
    profile/profile_panel.cpp
    profile/summary.cpp
    profile/terms.cpp
    profile/timeline.cpp
    profile/timeline_lanes.cpp
    profile/timeline_painter.cpp
    window/bars.cpp
    window/main_window.cpp
    window/notices.cpp
    window/results_tabs.cpp
    window/snapshot_row.cpp)
sonoloom_join_folders(sonoloom_ui)
