#include "daemon/api/home_methods.hpp"

#include "common/rpc/home_methods.hpp"
#include "daemon/loop/workers.hpp"
#include "daemon/rpc/dispatcher.hpp"
#include "daemon/sandbox/kept_homes.hpp"

namespace sandboxd {

void bindHomeMethods(Dispatcher& dispatcher, const HostPath& stateDirectory, Workers& workers) {
    dispatcher.bind(rpc::homeList, [stateDirectory, &workers](rpc::HomeQuery query, Caller&) -> Task<rpc::HomeList> {
        auto list = [&] {
            rpc::HomeList found;
            for (const KeptHome& home : listKeptHomes(stateDirectory, query.name)) {
                found.homes.push_back({home.name, home.path, home.bytes, home.inUse});
            }
            return found;
        };
        co_return co_await workers.run(list);
    });
    dispatcher.bind(rpc::homeRemove,
                    [stateDirectory, &workers](rpc::HomeRemoval request, Caller&) -> Task<rpc::HomeRemoval> {
                        auto remove = [&] {
                            for (const std::string& name : request.names) {
                                removeKeptHome(stateDirectory, name);
                            }
                        };
                        co_await workers.run(remove);
                        co_return request;
                    });
}

} // namespace sandboxd
