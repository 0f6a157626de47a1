// A worker thread, a child process, a file, and HTTP on the sandbox's own loopback.
const { Worker } = require("worker_threads");
const fs = require("fs");
const http = require("http");

new Worker("require('worker_threads').parentPort.postMessage(40)", { eval: true }).on("message", (first) => {
  fs.writeFileSync("/tmp/second", require("child_process").execSync("echo 2"));
  const server = http.createServer((_, response) => fs.createReadStream("/tmp/second").pipe(response));
  server.listen(0, "localhost", () => {
    http.get({ host: "localhost", port: server.address().port, agent: false }, (response) => {
      response.on("data", (second) => console.log(first + Number(second))).on("end", () => server.close());
    });
  });
});
