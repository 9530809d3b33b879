-- Lua's training input: a text is made, counted, ranked and enciphered.
local seed = 5
local function random(n)
    seed = (seed * 1103515245 + 12345) % 2147483648
    return seed // 65536 % n + 1
end

local Counter = {}
Counter.__index = Counter
function Counter:add(word) self.counts[word] = (self.counts[word] or 0) + 1 end

local function primes(limit)
    local composite, count = {}, 0
    for n = 2, limit do
        if not composite[n] then
            count = count + 1
            for multiple = n * n, limit, n do composite[multiple] = true end
        end
    end
    return count
end

local function depth(n) return n < 2 and n or depth(n - 1) + depth(n - 2) end

local check = 0
for _ = 1, 8 do
    local syllables, words = { "ka", "lo", "mi", "ren", "tu", "sha", "vo" }, {}
    for i = 1, 20000 do
        words[i] = syllables[random(7)] .. syllables[random(7)] .. syllables[random(7)] .. random(9)
    end
    local counter, ranked = setmetatable({ counts = {} }, Counter), {}
    for word in table.concat(words, " "):gmatch("%w+") do counter:add(word) end
    for word, count in pairs(counter.counts) do ranked[#ranked + 1] = { word = word, share = count / 20000 } end
    table.sort(ranked, function(a, b) return a.share > b.share or a.share == b.share and a.word < b.word end)
    for _, entry in ipairs(ranked) do
        local cipher = entry.word:gsub("%a", function(letter) return string.char((letter:byte() - 84) % 26 + 97) end)
        check = check + #string.format("%s %d", cipher, math.floor(entry.share * 1e6))
    end
    check = check + primes(60000) + depth(25)
end
print(check)
