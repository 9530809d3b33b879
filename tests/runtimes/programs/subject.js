// subject.js paths|worker|churn MILLISECONDS: spends that much CPU time in leaf() by several paths, and then prints V8's own
// stack trace of each; or in functions that are made, moved and collected.
'use strict';
const { Worker, isMainThread } = require('worker_threads');

const traces = [];
let isTracing = false;
Error.stackTraceLimit = Infinity;

function trace() {
  const holder = {};
  Error.prepareStackTrace = (_, sites) => sites.filter((site) => !site.isAsync() && site.getFileName());
  Error.captureStackTrace(holder, trace);
  traces.push(holder.stack.map((site) => [site.getFunctionName() ?? '(anonymous)', site.getFileName(), site.getEnclosingLineNumber()]));
  Error.prepareStackTrace = undefined;
}

function leaf() {
  if (isTracing) trace();
  let sum = 0;
  for (let i = 0; i < 3000; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

class Shape {
  constructor() { this.size = leaf(); }
  get area() { return leaf() + 1; }
  static größe() { return leaf() + 2; }
}

const shelf = { rows: {} };
shelf.rows.assigned = function () { return leaf() + 3; };

function* numbers() { yield leaf(); }
function 再帰(depth) { return depth ? 再帰(depth - 1) + 1 : leaf(); }
function withVariables() {
  let a = 1, b = 2;
  [1].map(() => a + b++ + leaf());
  return a;
}
function throughNativeCode() {
  return JSON.stringify({ toJSON() { return leaf(); } });
}

async function afterWaiting() {
  await null;
  return leaf();
}

function everyPath() {
  return new Shape().area + Shape.größe() + shelf.rows.assigned() + numbers().next().value + 再帰(5) + withVariables() + throughNativeCode();
}

const spent = () => process.cpuUsage().user / 1000;

async function paths(until) {
  await null;
  for (let isLast = false; !isLast; ) {
    isTracing = isLast = spent() > until;
    everyPath();
    await afterWaiting();
  }
  console.log(JSON.stringify(traces));
}

function churn(until) {
  for (let n = 0; spent() < until; n++) {
    new Function(`function inner${n}() { let sum = 0; for (let i = 0; i < 2000000; i++) sum = (sum + i) % 7; return sum; }
                  function outer${n}() { return inner${n}() + 1; } return outer${n}();`)();
    if (n % 4 === 0) gc();
  }
}

if (process.argv[2] === 'worker' && isMainThread) new Worker(__filename, { argv: ['paths', process.argv[3]] });
else ({ paths, churn })[process.argv[2]](spent() + Number(process.argv[3]));
