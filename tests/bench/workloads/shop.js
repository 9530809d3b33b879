// Duktape's training input: orders in a shop are parsed, grouped, ranked and reported.
var seed = 7;
function random(n) { seed = (seed * 1103 + 12345) % 2147483; return seed % n; }

function Order(id, customer, lines) { this.id = id; this.customer = customer; this.lines = lines; }
Order.prototype.total = function () {
    return this.lines.reduce(function (sum, line) { return sum + line.price * line.count; }, 0);
};

function makeLog(count) {
    var goods = ["lamp", "chair", "kettle", "rug", "mirror", "shelf"], rows = [];
    for (var id = 0; id < count; id++) {
        var items = [];
        for (var n = random(4); n >= 0; n--) items.push(goods[random(6)] + ":" + (1 + random(5)) + "@" + random(900));
        rows.push("#" + id + " c" + random(300) + " " + items.join(","));
    }
    return rows.join("\n");
}

function parse(log) {
    return log.split("\n").map(function (row) {
        var match = /^#(\d+) (\w+) (.*)$/.exec(row);
        return new Order(parseInt(match[1], 10), match[2], match[3].split(",").map(function (item) {
            var colon = item.indexOf(":"), at = item.indexOf("@");
            return { name: item.substring(0, colon), count: +item.substring(colon + 1, at), price: +item.slice(at + 1) };
        }));
    });
}

// The most valuable load that fits a van.
function pack(orders, room) {
    var best = [];
    for (var used = 0; used <= room; used++) best[used] = 0;
    for (var i = 0; i < orders.length; i++) {
        var size = orders[i].lines.length * 3 + (i & 3), value = orders[i].total();
        for (used = room; used >= size; used--) {
            if (best[used - size] + value > best[used]) best[used] = best[used - size] + value;
        }
    }
    return best[room];
}

function ways(amount, coins, from) {
    if (amount === 0) return 1;
    return amount < 0 || from === coins.length ? 0 : ways(amount - coins[from], coins, from) + ways(amount, coins, from + 1);
}

var check = 0;
for (var day = 0; day < 4; day++) {
    var orders = parse(makeLog(900)), spent = {};
    orders.forEach(function (order) { spent[order.customer] = (spent[order.customer] || 0) + order.total(); });
    var ranking = Object.keys(spent).sort(function (a, b) { return spent[b] - spent[a]; });
    var report = JSON.stringify({ day: day, best: ranking.slice(0, 50), orders: orders.slice(0, 200) });
    check += JSON.parse(report).best.join("").toUpperCase().length + pack(orders, 400) + ways(160, [50, 20, 10, 5, 2], 0);
}
check;
