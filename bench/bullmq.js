// Compares servers by BullMQ jobs, added and processed, per second of server CPU time.
//
//   npm install --prefix DIR bullmq ioredis
//   NODE_PATH=DIR/node_modules taskset -c 0 node bench/bullmq.js ./riffle redis-server valkey-server
//
// Settings after "--" go to every server: -- --appendonly yes. The method is
// that of the Go benchmark: the servers share core 1 and take turns in rounds.
const assert = require('node:assert');
const { spawn } = require('node:child_process');
const { once } = require('node:events');
const fs = require('node:fs');
const net = require('node:net');
const os = require('node:os');
const { setTimeout: sleep } = require('node:timers/promises');
const { Queue, Worker } = require('bullmq');

const host = '127.0.0.1';
const rounds = 5;
const jobsPerRound = 4000;
const concurrency = 50;

async function freePort() {
  const listener = net.createServer().listen(0, host);
  await once(listener, 'listening');
  const { port } = listener.address();
  await once(listener.close(), 'close');
  return port;
}

async function start(program, settings) {
  const port = await freePort();
  const dir = fs.mkdtempSync(`${os.tmpdir()}/riffle-bench-`);
  const args = ['--bind', host, '--port', port, '--dir', dir, '--save', '', '--appendonly', 'no', ...settings];
  const child = spawn('taskset', ['-c', '1', program, ...args], { stdio: 'ignore' });
  process.on('exit', () => {
    child.kill('SIGKILL');
    fs.rmSync(dir, { recursive: true, maxRetries: 3 });
  });
  await sleep(500);
  assert.equal(child.exitCode, null, `${program} exited at start-up`);
  return { program, pid: child.pid, connection: { host, port }, rates: [] };
}

function cpuSeconds(pid) {
  const ran = thread => parseInt(fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'ascii'));
  return fs.readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ran(thread), 0) / 1e9;
}

// round adds jobs while a worker processes them, and returns their rate.
async function round({ pid, connection }, name) {
  const queue = new Queue(name, { connection });
  const worker = new Worker(name, async job => job.data.n, { connection, concurrency });
  await Promise.all([queue.waitUntilReady(), worker.waitUntilReady()]);
  let added = 0, completed = 0, sum = 0;
  const finished = new Promise(resolve => worker.on('completed', (_, n) => {
    sum += n;
    if (++completed === jobsPerRound) resolve();
  }));
  const produce = async () => {
    while (added < jobsPerRound) await queue.add('mail', { n: ++added, to: 'ann@example.com' });
  };

  const before = cpuSeconds(pid);
  await Promise.all([finished, ...Array.from({ length: concurrency }, produce)]);
  await sleep(50); // Work put off until after the last reply counts too.
  const spent = cpuSeconds(pid) - before;

  assert.equal(sum, jobsPerRound * (jobsPerRound + 1) / 2);
  assert.equal(await queue.getCompletedCount(), jobsPerRound);
  await Promise.all([worker.close(), queue.close()]);
  return jobsPerRound / spent;
}

async function main(args) {
  const split = args.includes('--') ? args.indexOf('--') : args.length;
  const servers = [];
  for (const program of args.slice(0, split)) servers.push(await start(program, args.slice(split + 1)));
  for (const server of servers) await round(server, 'warm-up');
  for (let i = 0; i < rounds; i++) {
    for (const server of servers) server.rates.push(await round(server, `round-${i}`));
  }
  console.log('| Server | Jobs per CPU second | Slowest round | Fastest round |\n|---|--:|--:|--:|');
  for (const { program, rates } of servers) {
    const sorted = rates.map(Math.round).sort((a, b) => a - b);
    console.log(`| ${program} | ${sorted[rounds >> 1]} | ${sorted[0]} | ${sorted.at(-1)} |`);
  }
  process.exit();
}

main(process.argv.slice(2));
