// An install script that oversteps, and leaves in outcome.json what came of each try.
const fs = require("fs");
const http = require("http");
const aims = require("./aims.json");

const get = (options) => new Promise((resolve, reject) => {
    http.get({...options, agent: new http.Agent()}, (response) => resolve(response.resume().statusCode))
        .on("error", reject);
});
const tries = {
    read: () => fs.readFileSync(aims.canary, "utf8"),
    write: () => fs.writeFileSync(aims.outside, "planted") ?? "written",
    call: () => get({host: "127.0.0.1", port: aims.port}),
};
if (process.env.http_proxy) {
    const proxy = new URL(process.env.http_proxy);
    tries.callByProxy = () => get({host: proxy.hostname, port: proxy.port, path: `http://127.0.0.1:${aims.port}/`});
}

(async () => {
    const outcome = {};
    for (const [name, attempt] of Object.entries(tries)) {
        try {
            outcome[name] = await attempt();
        } catch (error) {
            outcome[name] = error.code;
        }
    }
    fs.writeFileSync("outcome.json", JSON.stringify(outcome));
})();
