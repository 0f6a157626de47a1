#pragma once

#include "common/sys/fd.hpp"
#include "daemon/loop/task.hpp"

#include <map>
#include <string>

namespace sandboxd::net {

struct HttpCall {
    std::string path = "/";
    std::string method = "GET";
    std::map<std::string, std::string> headers;
    std::string body;
};

struct HttpAnswer {
    unsigned status = 0;
    std::map<std::string, std::string> headers;
    std::string body;
};

/// One HTTP request to a hostile server, bounded in size. The caller bounds the time. Throws Error.
Task<HttpAnswer> callHttp(Loop& loop, Fd connection, const HttpCall& request);

} // namespace sandboxd::net
