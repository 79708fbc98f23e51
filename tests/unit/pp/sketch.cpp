#include "tests/unit/pp/sketch.h"

#include "libop/base/file_io.h"
#include "libop/base/text.h"
#include "libop/images/image_store.h"
#include "pp/annotate/annotate_command.h"
#include "pp/cli/commands.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <rapidjson/reader.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <cstdio>

namespace op::test {
namespace {

using JsonObject = std::map<std::string, std::string>;

/// Gathers the objects of each array, with their values as text. The report itself is under "".
/// (rapidjson's own document class does not compile with newer compilers.)
struct JsonObjects : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, JsonObjects> {
    std::map<std::string, std::vector<JsonObject>> by_key;
    std::vector<std::string> open_keys;
    std::string key;

    bool Key(const char* text, rapidjson::SizeType size, bool) {
        key.assign(text, size);
        return true;
    }
    bool StartObject() {
        open_keys.push_back(key);
        by_key[key].emplace_back();
        return true;
    }
    bool EndObject(rapidjson::SizeType) {
        key = open_keys.back();
        open_keys.pop_back();
        return true;
    }
    bool StartArray() { return by_key[key].empty(); }
    bool String(const char* text, rapidjson::SizeType size, bool) { return set({text, size}); }
    bool Uint(unsigned number) { return Uint64(number); }
    bool Uint64(std::uint64_t number) { return set(std::to_string(number)); }
    bool Bool(bool value) { return set(value ? "true" : "false"); }
    bool Null() { return set("null"); }

    bool set(const std::string& value) { return by_key[open_keys.back()].back().emplace(key, value).second; }
};

std::string values_of(const JsonObject& object, const std::string& keys) {
    std::vector<std::string> texts;
    for (const std::string_view key : split(keys, ' ')) {
        CPPUNIT_ASSERT_MESSAGE(fmt::format("no key {}", key), object.contains(std::string(key)));
        texts.push_back(object.at(std::string(key)));
    }
    return join(texts, " ") + "\n";
}

}  // namespace

Sketch::Sketch()
    : recording{.host = "db1",
                .cpu_model = "Test CPU",
                .cpu_khz = 2'445'400,
                .driver = "perf",
                .scope = Scope::command,
                .events = {{"cpu-clock", "CPU time", "ns", millisecond, 0, true, true}},
                .separation = {.library = true, .kernel = true}},
      window{.length = second, .sampling_time = second},
      session_dir_(Directory::create(*this / "oprofile_data")) {}

ContextId Sketch::add_task(TaskStart start, const std::string& executable) {
    start.id = static_cast<TaskId>(journal.starts.size() + 1);
    start.process = start.process == TaskId::none ? start.id : start.process;
    journal.starts.push_back(start);
    tables.contexts.push_back({ContextId{number_of(start.id)}, start.id, executable, start.comm, "/"});
    return tables.contexts.back().id;
}

ContextId Sketch::process(const std::string& executable, std::uint32_t pid, ContextId parent) {
    return add_task({.creator = TaskId{number_of(parent)},
                     .kind = TaskKind::fork,
                     .pid = pid,
                     .tid = pid,
                     .comm = std::string(base_name(executable))},
                    executable);
}

ContextId Sketch::thread(ContextId creator, const std::string& name, std::uint32_t tid) {
    const TaskStart maker = journal.starts.at(number_of(creator) - 1);
    const std::string executable = tables.contexts.at(number_of(creator) - 1).executable;
    return add_task({{}, maker.id, maker.process, TaskKind::clone, maker.pid, tid, 0, name}, executable);
}

ImageId Sketch::table_image(const std::string& label, const std::vector<Symbol>& symbols, ImageKind kind,
                            RuntimeAddress load_address) {
    const auto id = static_cast<ImageId>(tables.images.size() + 1);
    const ImageStore store(session_dir_.make_directory("images"));
    tables.images.push_back({.id = id, .kind = kind, .path = label, .load_address = load_address});
    tables.contents.push_back(
        {.image = id, .symbols_hash = symbols.empty() ? "" : store.store_symbols(encode_symbols(symbols))});
    return id;
}

ImageId Sketch::file_image(const std::string& name, bool keep) {
    const auto id = static_cast<ImageId>(tables.images.size() + 1);
    const UniqueFd file = open_regular_file(*this / name);
    const std::string hash = hash_file(file.get());
    CPPUNIT_ASSERT(!keep || ImageStore(session_dir_.make_directory("images")).store_file(file.get(), hash));
    tables.images.push_back(
        {id, ImageKind::file, *this / name, "", stamp_of(file.get()).value_or(FileStamp{})});
    tables.contents.push_back({id, hash, keep, "", keep ? "" : "it is too big to keep"});
    return id;
}

FileOffset Sketch::offset_of(const std::string& name, const std::string& symbol) const {
    return open(name)->offset_of(address(name, symbol)).value_or(FileOffset{});
}

void Sketch::add(ImageId image, SampleRow row, std::uint32_t event) {
    row.weight = row.weight != 0 ? row.weight : row.samples * recording.events.at(event).count;
    blocks_.push_back({image, event, 0, second, {row}});
}

void Sketch::add(ContextId context, ImageId image, std::uint64_t offset, std::uint64_t samples) {
    add(image, {.context = context, .offset{offset}, .samples = samples});
}

std::unique_ptr<SessionWriter> Sketch::save(const std::string& session, bool finish) {
    auto writer = std::make_unique<SessionWriter>(
        session_dir_.make_directory("samples").make_directory(session), recording);
    writer->write(journal);
    writer->write(tables);
    writer->write(window);
    for (const SampleBlock& block : std::exchange(blocks_, {})) {
        writer->write_samples(sample_file_name(tables.images.at(number_of(block.image) - 1)), {&block, 1});
    }
    if (finish) {
        writer->finish(second);
    }
    return writer;
}

Outcome Sketch::run_in_child(const char* name, int (*body)(const Arguments&), const std::string& words,
                             const std::function<void()>& prepare) const {
    std::vector<std::string> arguments{name};
    for (const std::string_view word : split(words, ' ')) {
        arguments.emplace_back(word);
    }
    std::vector<char*> argv;
    argv.reserve(arguments.size());
    for (std::string& argument : arguments) {
        argv.push_back(argument.data());
    }
    (void)std::fflush(nullptr);
    const pid_t child = fork();
    if (child == 0) {
        if (chdir(path().c_str()) != 0) {
            _exit(127);
        }
        dup2(creat(".stdout", S_IRWXU), STDOUT_FILENO);
        dup2(creat(".stderr", S_IRWXU), STDERR_FILENO);
        if (prepare) {
            prepare();
        }
        _exit(run_tool(name, static_cast<int>(argv.size()), argv.data(), body));
    }
    int status = 0;
    CPPUNIT_ASSERT_EQUAL(child, waitpid(child, &status, 0));
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read(".stdout"), read(".stderr")};
}

Outcome Sketch::opreport(const std::string& words, const std::function<void()>& prepare) const {
    return run_in_child("opreport", run_opreport, words, prepare);
}

Outcome Sketch::opannotate(const std::string& words) const {
    return run_in_child("opannotate", run_opannotate, words, {});
}

std::string Sketch::text(const std::string& words) const {
    const Outcome outcome = opreport(words);
    CPPUNIT_ASSERT_EQUAL_MESSAGE(outcome.errors, 0, outcome.status);
    return outcome.output;
}

std::string Sketch::on_screen(const std::string& words, unsigned short columns) const {
    const UniqueFd screen{posix_openpt(O_RDWR | O_NOCTTY)};
    const winsize size{.ws_row = 24, .ws_col = columns};
    CPPUNIT_ASSERT(unlockpt(screen.get()) == 0 && ioctl(screen.get(), TIOCSWINSZ, &size) == 0);
    const Outcome outcome = opreport(std::string(trim(words + " -o ")) + " " + ptsname(screen.get()),
                                     [] { unsetenv("COLUMNS"); });
    CPPUNIT_ASSERT_EQUAL_MESSAGE(outcome.errors, 0, outcome.status);
    assert_text("", outcome.output);
    std::string seen;
    for (char byte = 0; ::read(screen.get(), &byte, 1) == 1;) {
        seen += byte == '\r' ? "" : std::string(1, byte);
    }
    return seen;
}

std::string Sketch::json(const std::string& words, const std::string& keys, const std::string& array) const {
    const std::string report = text(std::string(trim("--format=json " + words)));
    rapidjson::StringStream stream(report.c_str());
    JsonObjects objects;
    CPPUNIT_ASSERT_MESSAGE(
        report, !rapidjson::Reader().Parse<rapidjson::kParseValidateEncodingFlag>(stream, objects).IsError());
    std::uint64_t samples = 0;
    for (const JsonObject& row : objects.by_key.at("rows")) {
        samples += std::stoull(row.at("samples"));
    }
    assert_text(objects.by_key.at("").front().at("samples"), std::to_string(samples));
    std::string lines;
    for (const JsonObject& object : objects.by_key.at(array)) {
        lines += values_of(object, keys);
    }
    return lines;
}

std::string Sketch::refusal(const std::string& words) const {
    const Outcome outcome = opreport(words);
    CPPUNIT_ASSERT_EQUAL_MESSAGE(words, 1, outcome.status);
    assert_text("", outcome.output);
    return outcome.errors;
}

void assert_text(const std::string& expected, const std::string& actual) {
    CPPUNIT_ASSERT_EQUAL("\n" + expected, "\n" + actual);
}

void assert_lacks(const std::string& text, std::string_view part) {
    CPPUNIT_ASSERT_MESSAGE(fmt::format("'{}' is in: {}", part, text), text.find(part) == std::string::npos);
}

}  // namespace op::test
