#include "pp/source/source_access.h"

#include "libop/base/file_io.h"
#include "libop/base/real_path.h"
#include "libop/base/text.h"
#include "libop/files/users.h"
#include "libop/images/image_search.h"
#include "pp/source/open_as_user.h"

#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/vfs.h>

namespace op {
namespace {

bool is_same_inode(const FileStamp& one, const FileStamp& other) {
    return one.inode != 0 && one.inode == other.inode && one.device == other.device;
}

bool is_same_file(int one, int other) {
    return is_same_inode(stamp_of(one).value_or(FileStamp{}), stamp_of(other).value_or(FileStamp{}));
}

/// Files in /proc show the data of the process that reads them, so a permission check proves nothing.
bool is_in_proc(int fd) {
    struct statfs system{};
    return fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/// The owner of the original binary, if it is still in place. The owner of a copy says nothing of its author.
std::optional<uid_t> current_owner(const Image& image, const BinaryOrigin& origin) {
    if (image.kind == ImageKind::anonymous || image.kind == ImageKind::source) {
        return std::nullopt;
    }
    if (image.required_time) {  // No copy was kept, so any file outside an archive is the original.
        return search_of(image).archive.empty() ? std::optional(origin.owner) : std::nullopt;
    }
    if (origin.stamp == image.stamp) {
        return origin.owner;
    }
    const UniqueFd file = open_regular_file(recorded_path(image));
    const BinaryOrigin there = binary_origin(file.get());
    // For root, require the whole stamp: root may own a copy of anyone's binary, and a forged session could
    // guess its inode.
    const bool is_same_binary =
        there.owner == 0 ? there.stamp == image.stamp : is_same_inode(there.stamp, image.stamp);
    return file && is_same_binary && has_content(file.get(), image.hash()) ? std::optional(there.owner)
                                                                           : std::nullopt;
}

/// If the binary is gone, go by what the session recorded.
std::set<uid_t> owners_by_session(const Image& image) {
    const auto& [session_owner, is_original, is_of_command] = image.provenance;
    if (image.owner && is_original) {
        const bool is_callers = session_owner == sudo_caller().value_or(UserIds{}).user;
        return {*image.owner, is_callers ? 0 : session_owner};
    }
    // A command that the user ran could have read that user's files anyway.
    const bool is_users_own =
        is_of_command && session_owner != 0 && image.owner.value_or(session_owner) == session_owner;
    return {is_users_own ? session_owner : any_user};
}

std::set<uid_t> authors_of(const Image& image, const BinaryOrigin& origin) {
    const std::optional<uid_t> owner = current_owner(image, origin);
    std::set<uid_t> authors = owner ? std::set{*owner} : owners_by_session(image);
    if (image.owner && image.provenance.is_original) {  // The owner may have changed since the recording.
        authors.insert(*image.owner);
    }
    for (const uid_t debug_file_owner : origin.debug_file_owners) {
        authors.insert(search_of(image).archive.empty() ? debug_file_owner : any_user);
    }
    return authors;
}

bool needs_check(uid_t user) {
    // Unless we are root, trust a binary of unknown origin, as a debugger would.
    return user != 0 && user != geteuid() && (user != any_user || geteuid() == 0);
}

std::string refusal_text(const Image& image, const std::string& path, std::string_view why) {
    return fmt::format(
        "will not read {}, which the debug data of {} names: {}\n"
        "If you trust all the binaries in this profile, give --trust-sources.",
        printable(path), printable(image.path), why);
}

/// Another user could have hard-linked any file into the archive.
bool is_archivers_file(const std::string& archive, int fd) {
    struct stat top{};
    return stat(archive.c_str(), &top) == 0 && (top.st_uid == 0 || owner_of_file(fd) == top.st_uid);
}

}  // namespace

SourceAccess::SourceAccess(const Image& image, const BinaryOrigin& origin)
    : image_(&image), authors_(authors_of(image, origin)) {}

OpenedSource SourceAccess::open(const std::string& path, FileUse use) const {
    const ImageSearch& search = search_of(*image_);
    // Follow no links in an archive: their targets were never checked.
    UniqueFd copy = search.archive.empty() ? UniqueFd{} : open_beneath(search.archive, path_components(path));
    if (!copy) {
        return open_in_roots(path, false);
    }
    if (search.trust_sources || is_admitted(copy.get(), path, *image_, use)) {
        return is_archivers_file(search.archive, copy.get()) ? OpenedSource{std::move(copy)}
                                                             : open_in_roots(path, false);
    }
    OpenedSource original = open_in_roots(path, true);
    if (!original.file && original.refusal.empty()) {
        return {.error_number = EACCES,
                .refusal = refusal_text(*image_, path, "it was not archived for that binary")};
    }
    return original;
}

OpenedSource SourceAccess::open_in_roots(const std::string& path, bool skip_archive) const {
    const auto absolute = [](const std::string& name) {
        return name.starts_with('/') ? name : real_path(".") + "/" + name;
    };
    for (const std::string& root : search_of(*image_).roots) {
        if ((!skip_archive || root != search_of(*image_).archive) &&
            open_regular_file(path_under(root, path))) {
            return open_from(absolute(root), join(path_components(path), "/"));
        }
    }
    return open_from("/", absolute(path).substr(1));
}

std::string SourceAccess::refusal_of(int fd) const {
    std::string path = read_link(descriptor_path(fd)).value_or("");
    if (const std::string& archive = search_of(*image_).archive;
        !archive.empty() && path.starts_with(real_path(archive) + "/")) {
        path.erase(0, real_path(archive).size());
    }
    const OpenedSource opened = open(path, FileUse::debug_data);
    if (is_same_file(opened.file.get(), fd)) {
        return {};
    }
    return opened.refusal.empty() ? fmt::format("{} is no longer at its path", printable(path))
                                  : opened.refusal;
}

OpenedSource SourceAccess::open_from(const std::string& base, const std::string& path) const {
    const ResolvedPath resolved = resolve_path(base, path);
    std::set<uid_t> users = resolved.link_owners;
    users.insert(authors_.begin(), authors_.end());
    std::erase_if(users, [&](uid_t user) { return !needs_check(user) || search_of(*image_).trust_sources; });

    UniqueFd file = open_beneath(resolved.base, resolved.components);
    const int own_reason = errno;
    // Check even if our own open failed, since the error could reveal what is in a private directory.
    for (const uid_t user : users) {
        const UniqueFd theirs = open_as_user(user, resolved);
        const int reason = theirs ? EACCES : errno;
        if (file ? !is_same_file(theirs.get(), file.get()) : reason == EACCES && own_reason != EACCES) {
            return {.error_number = EACCES, .refusal = refusal(user, (base == "/" ? "" : base) + "/" + path)};
        }
    }
    if (file && is_in_proc(file.get())) {
        return {.error_number = EACCES};
    }
    const int reason = file ? 0 : own_reason;
    return {std::move(file), reason};
}

std::string SourceAccess::refusal(uid_t user, const std::string& path) const {
    const std::string why =
        user == any_user ? "it is not known who made that binary, and not every user may read the file"
                         : fmt::format("the user {} may not read it, and owns {}", printable(user_name(user)),
                                       authors_.contains(user) ? "that binary, its debug file or the session"
                                                               : "a symbolic link on the way to it");
    return refusal_text(*image_, path, why);
}

}  // namespace op
