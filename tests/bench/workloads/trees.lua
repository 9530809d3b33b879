-- Lua's timed input: expressions are printed, parsed and evaluated, and a grid of cells evolves.
local state = 11
local function pick(n)
    state = (state * 69069 + 1) % 4294967296
    return (state >> 12) % n + 1
end

local Node = {}
Node.__index = Node
function Node:value(names)
    if not self.left then return names[self.text] or tonumber(self.text) end
    local a, b = self.left:value(names), self.right:value(names)
    return self.text == "+" and a + b or self.text == "-" and a - b or a * b % 1000
end

local function write(levels)
    if levels == 0 then return pick(2) == 1 and ("v%d"):format(pick(20)) or tostring(pick(99)) end
    local sign = pick(3)
    return "(" .. write(levels - 1) .. ("+-*"):sub(sign, sign) .. write(levels - 1) .. ")"
end

local function parse(text, at)
    local atom = text:match("^%w+", at)
    if atom then return setmetatable({ text = atom }, Node), at + #atom end
    local left, middle = parse(text, at + 1)
    local right, last = parse(text, middle + 1)
    return setmetatable({ text = text:sub(middle, middle), left = left, right = right }, Node), last + 1
end

local function evolve(grid, side)
    local next_grid = {}
    for cell = 1, side * side do
        local near = 0
        for _, step in ipairs({ -side, -1, 1, side }) do near = near + (grid[cell + step] or 0) end
        next_grid[cell] = (near == 1 or near == 2 and grid[cell] == 1) and 1 or 0
    end
    return next_grid
end

local names, results, grid = {}, {}, {}
for i = 1, 20 do names["v" .. i] = i + 0.5 end
for i = 1, 3000 do
    local tree = parse(write(5), 1)
    results[i] = tree:value(names) + tree:value(names)
end
table.sort(results, function(a, b) return a > b end)
for cell = 1, 3600 do grid[cell] = pick(2) - 1 end
for _ = 1, 60 do grid = evolve(grid, 60) end
print(results[1500], #table.concat(grid):gsub("0", ""))
