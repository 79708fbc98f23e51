// A window's accounts as named numbers, which a server can sum without knowing what they mean.
#pragma once

#include "libop/session/accounts.h"
#include "libop/session/session.h"

namespace op::fleet {

using NamedAccounts = std::map<std::string, std::uint64_t>;

inline constexpr const char* windows_account = "window.count";
inline constexpr const char* length_account = "window.length-ns";
inline constexpr const char* unsent_account = pruned_samples;

/// `sampled` is by event.
[[nodiscard]] NamedAccounts name_accounts(const Window& window, const std::vector<EventSum>& sampled);

/// The reverse, for a sum of them.
void set_accounts(StoredRecording& recording, NamedAccounts accounts);

}  // namespace op::fleet
