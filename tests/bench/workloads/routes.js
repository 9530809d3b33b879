// Duktape's timed input: a road map is read from text, searched, and its place names compared.
var state = 99;
function next(limit) { state = (state * 1597 + 51749) % 244944; return state % limit; }

function Heap() { this.items = []; }
Heap.prototype.add = function (item) {
    var items = this.items, at = items.length;
    for (; at > 0 && items[(at - 1) >> 1].cost > item.cost; at = (at - 1) >> 1) items[at] = items[(at - 1) >> 1];
    items[at] = item;
};
Heap.prototype.take = function () {
    var items = this.items, top = items[0], last = items.pop(), at = 0;
    for (var child = 1; child < items.length; at = child, child = 2 * at + 1) {
        if (child + 1 < items.length && items[child + 1].cost < items[child].cost) child++;
        if (items[child].cost >= last.cost) break;
        items[at] = items[child];
    }
    if (items.length) items[at] = last;
    return top;
};

function placeName(n) { return ["Ash", "Brook", "Cold", "Dun", "Elm"][n % 5] + ["ford", "ham", "wick"][n % 3] + n; }

function readMap(text) {
    var roads = {};
    text.split(";").forEach(function (line) {
        var parts = line.match(/(\w+) to (\w+) is (\d+)/);
        (roads[parts[1]] = roads[parts[1]] || []).push({ to: parts[2], miles: Number(parts[3]) });
    });
    return roads;
}

function distances(roads, start) {
    var known = {}, heap = new Heap();
    for (heap.add({ place: start, cost: 0 }); heap.items.length;) {
        var here = heap.take();
        if (here.place in known) continue;
        known[here.place] = here.cost;
        (roads[here.place] || []).forEach(function (road) { heap.add({ place: road.to, cost: here.cost + road.miles }); });
    }
    return known;
}

function editDistance(a, b) {
    var row = [];
    for (var j = 0; j <= b.length; j++) row.push(j);
    for (var i = 1; i <= a.length; i++) {
        var diagonal = row[0]++;
        for (j = 1; j <= b.length; j++) {
            var above = row[j];
            row[j] = Math.min(above + 1, row[j - 1] + 1, diagonal + (a.charAt(i - 1) === b.charAt(j - 1) ? 0 : 1));
            diagonal = above;
        }
    }
    return row[b.length];
}

var total = 0;
for (var round = 0; round < 4; round++) {
    var lines = [];
    for (var n = 0; n < 2400; n++) lines.push(placeName(n % 600) + " to " + placeName((n + next(599)) % 600) + " is " + next(97));
    var roads = readMap(lines.join(";")), names = Object.keys(roads);
    for (var start = 0; start < 4; start++) {
        var found = JSON.parse(JSON.stringify(distances(roads, names[start])));
        total += found[Object.keys(found).sort(function (a, b) { return found[a] - found[b]; })[9]];
    }
    for (n = 1; n < 300; n++) total += editDistance(names[n].toLowerCase(), names[n - 1]);
}
total;
