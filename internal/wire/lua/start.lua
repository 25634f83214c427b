-- Every call starts here. script.go appends the other files to this one.
--
-- Tokens are near 1.8e15, and Lua rounds such numbers in `..` and tostring.
-- Only '%.0f', command arguments and return values are exact on every server.

local OK, REFILLED, REFUSED, SITS_OUT, HELD, QUEUED, NUMBERS, PAGE, PASSED = -1, -2, -3, -4, -5, -6, -7, -8, -9
local MAX_TOKEN = 9007199254740991

local ARGV, call, tonumber, find = ARGV, redis.call, tonumber, string.find
local state, prefix, group_size, offered_id = KEYS[1], ARGV[1], ARGV[2], ARGV[3]

local function queue_of(name)
  return prefix .. 'redfence:queue:' .. (prefix == '' and name or string.sub(name, #prefix + 1))
end

local function mine(value, attempt)
  return value and find(value, attempt, 1, true) == 1
end

-- A master deletes an attempt's own key whatever its state. So a lone release
-- that finds its key skips the look at the state, and answers with a bare number.
-- If a batch only starts with one, the rest of it is at ARGV[start].
local start, freed = 5, false -- freed is the start of the name's queue, if someone may be waiting
if ARGV[5] == 'release_each' and ARGV[6] == '3' then
  local value = redis.pcall('GET', ARGV[8])
  freed = type(value) == 'string' and mine(value, ARGV[9]) and redis.pcall('DEL', ARGV[8]) == 1 and redis.pcall('ZRANGE', queue_of(ARGV[8]), '0', '0')
  if freed and not freed[1] and ARGV[7] == '' then
    if not ARGV[10] then
      return OK
    end
    start, freed = 10, false
  end
end
local stateless = freed and not ARGV[10]
