// Makes a session from a few lines of description, and runs the reporting tools on it.
#pragma once

#include "libop/base/tool.h"
#include "libop/symbols/symbol.h"
#include "libop/writer/session_writer.h"
#include "tests/unit/libop/elf/workshop.h"

#include <memory>

namespace op::test {

struct Outcome {
    int status = 0;  ///< Minus the signal, if one ended it.
    std::string output;
    std::string errors;
};

/// The session directory is `oprofile_data` in the scratch folder, where the tools run.
class Sketch : public Workshop {
public:
    /// A finished second of cpu-clock at 1000 Hz, filed as by operf.
    Sketch();

    Recording recording;
    Window window;
    JournalPage journal;
    TablesPage tables;

    /// A process and its one context, which share a number.
    ContextId process(const std::string& executable, std::uint32_t pid, ContextId parent = {});
    ContextId thread(ContextId creator, const std::string& name, std::uint32_t tid);

    /// An image with no bytes, whose names are a kept table.
    ImageId table_image(const std::string& label, const std::vector<Symbol>& symbols,
                        ImageKind kind = ImageKind::anonymous, RuntimeAddress load_address = {});
    /// A file in the scratch folder, as it is now.
    ImageId file_image(const std::string& name, bool keep = true);
    [[nodiscard]] FileOffset offset_of(const std::string& name, const std::string& symbol) const;

    /// The row's weight defaults to its samples at the event's count.
    void add(ImageId image, SampleRow row, std::uint32_t event = 0);
    void add(ContextId context, ImageId image, std::uint64_t offset, std::uint64_t samples);

    /// Writes a recording, and forgets the samples. While the result lives, an unfinished one is running.
    std::unique_ptr<SessionWriter> save(const std::string& session = "current", bool finish = true);

    /// The words are split at spaces. `prepare` runs in the tool's process.
    [[nodiscard]] Outcome opreport(const std::string& words, const std::function<void()>& prepare = {}) const;
    [[nodiscard]] Outcome opannotate(const std::string& words) const;

    /// The output of a report that must succeed.
    [[nodiscard]] std::string text(const std::string& words) const;
    /// The same on a terminal of that width. It must fit in the terminal's buffer.
    [[nodiscard]] std::string on_screen(const std::string& words, unsigned short columns = 80) const;
    /// A line for each element of a JSON array, with the values of `keys`. An empty `array` is the report
    /// itself. Checks that the rows add up.
    [[nodiscard]] std::string json(const std::string& words, const std::string& keys,
                                   const std::string& array = "rows") const;
    /// The errors of a report that must fail.
    [[nodiscard]] std::string refusal(const std::string& words) const;

private:
    ContextId add_task(TaskStart start, const std::string& executable);
    Outcome run_in_child(const char* name, int (*body)(const Arguments&), const std::string& words,
                         const std::function<void()>& prepare) const;

    Directory session_dir_;
    std::vector<SampleBlock> blocks_;
};

void assert_text(const std::string& expected, const std::string& actual);
void assert_lacks(const std::string& text, std::string_view part);

}  // namespace op::test
