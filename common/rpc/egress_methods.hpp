#pragma once

#include "common/rpc/daemon_messages.hpp"
#include "common/rpc/egress_messages.hpp"
#include "common/rpc/method.hpp"

namespace sandboxd::rpc {

struct QuestionFilter {
    /// A named sandbox, a service or a run. Without one, all.
    std::optional<std::string> id;
};
BOOST_DESCRIBE_STRUCT(QuestionFilter, (), (id))

struct QuestionList {
    /// Oldest first.
    std::vector<Question> questions;
};
BOOST_DESCRIBE_STRUCT(QuestionList, (), (questions))

struct DenyRequest {
    /// A named sandbox, a service or a run.
    std::string id;
    /// "HOST", for all its ports, or "HOST:PORT".
    std::string host;
};
BOOST_DESCRIBE_STRUCT(DenyRequest, (), (id, host))

struct AllowRequest : DenyRequest {
    bool save = false;
};
BOOST_DESCRIBE_STRUCT(AllowRequest, (DenyRequest), (save))

struct SavedHost {
    std::string host;
    /// An id or a file.
    std::string policy;
    HostPath project;
};
BOOST_DESCRIBE_STRUCT(SavedHost, (), (host, policy, project))

struct AnswerResult {
    /// Of the sandbox's own record.
    std::string runId;
    std::string host;
    /// How many were let through, refused or closed by it.
    std::uint64_t connections = 0;
    std::optional<SavedHost> saved;
};
BOOST_DESCRIBE_STRUCT(AnswerResult, (), (runId, host, connections, saved))

struct SavedHostList {
    HostPath file;
    std::vector<SavedHost> hosts;
};
BOOST_DESCRIBE_STRUCT(SavedHostList, (), (file, hosts))

struct ForgetRequest {
    /// "HOST", for all its ports, or "HOST:PORT".
    std::string host;
    /// Only for the nearest project that holds this directory, and has the host.
    std::optional<HostPath> cwd;
};
BOOST_DESCRIBE_STRUCT(ForgetRequest, (), (host, cwd))

inline constexpr Method<QuestionFilter, QuestionList> egressPending{"egress.pending",
                                                                    "The questions that wait for an answer"};
inline constexpr Method<QuestionFilter, Nothing> egressWatch{
    "egress.watch", "Sends `egress.questions` whenever the waiting questions change"};
inline constexpr Method<AllowRequest, AnswerResult> egressAllow{"egress.allow", "Lets a live sandbox reach a host"};
inline constexpr Method<DenyRequest, AnswerResult> egressDeny{
    "egress.deny", "Keeps a live sandbox from a host, and closes its connections to it"};
inline constexpr Method<Nothing, SavedHostList> egressSaved{"egress.saved", "The hosts that answers have saved"};
inline constexpr Method<ForgetRequest, SavedHostList> egressForget{"egress.forget", "Removes a saved host"};
inline constexpr Notification<QuestionList> egressQuestions{"egress.questions"};

} // namespace sandboxd::rpc
