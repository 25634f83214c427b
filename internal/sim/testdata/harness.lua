-- Runs the lock's script on a real server, from a given state and at a given
-- time, and answers its reply, what it published and the state afterwards.
-- The script's text takes the place of the word in capitals below.
--
-- A millisecond of the script's is 1,000 seconds here, so no key ages meanwhile.
-- A scan has one page, and what has no order is sorted.

local SCALE, real, given = 1000000, redis, cjson.decode(table.remove(ARGV))
local published = {}

local function scaled(ms)
  return tonumber(ms) > 0 and ms * SCALE + SCALE / 2 or ms
end

-- sorted orders a list of items that each have `width` parts.
local function sorted(list, width)
  local items, result = {}, {}
  for i = 1, #list, width do
    items[#items + 1] = {unpack(list, i, i + width - 1)}
  end
  table.sort(items, function(a, b) -- by bytes, whatever the locale
    local i = 1
    while string.byte(a[1], i) and string.byte(a[1], i) == string.byte(b[1], i) do
      i = i + 1
    end
    return (string.byte(a[1], i) or -1) < (string.byte(b[1], i) or -1)
  end)
  for _, item in ipairs(items) do
    result[#result + 1] = item[1]
    result[#result + 1] = item[2]
  end
  return result
end

local function through(call)
  return function(...)
    local args = {...}
    local name = args[1]
    if name == 'TIME' then
      return given.Time
    elseif name == 'INFO' then
      return given.Info[args[2] or 'default']
    elseif name == 'PUBLISH' then
      published[#published + 1] = args[2] .. ' ' .. args[3]
      return 1 -- as if its client listened
    elseif name == 'SCAN' or name == 'HSCAN' then
      args[#args] = 1000000 -- its COUNT
      local page = call(unpack(args))
      return page.err and page or {page[1], sorted(page[2], name == 'SCAN' and 1 or 2)}
    elseif name == 'HGETALL' then
      return sorted(call(...), 2)
    elseif name == 'PEXPIRE' then
      args[3] = scaled(args[3])
    elseif name == 'SET' then
      for i = 4, #args do
        args[i] = args[i - 1] == 'PX' and scaled(args[i]) or args[i]
      end
    end
    local reply = call(unpack(args))
    return name == 'PTTL' and reply > 0 and math.floor(reply / SCALE) or reply
  end
end

local redis = {call = through(real.call), pcall = through(real.pcall), error_reply = real.error_reply}

for _, key in ipairs(real.call('KEYS', '*')) do
  real.call('DEL', key)
end
for key, content in pairs(given.Keys) do
  if content.Type == 'string' then
    real.call('SET', key, content.Text)
  else
    for name, value in pairs(content.Items) do
      if content.Type == 'hash' then
        real.call('HSET', key, name, value)
      else
        real.call('ZADD', key, value, name)
      end
    end
  end
  if content.Left >= 0 then
    real.call('PEXPIRE', key, content.Left + SCALE / 2) -- Left is in nanoseconds
  end
end

local reply = (function()
SCRIPT
end)()

local keys = {}
for _, key in ipairs(real.call('KEYS', '*')) do
  local kind = real.call('TYPE', key).ok
  local items = kind == 'hash' and real.call('HGETALL', key) or kind == 'zset' and real.call('ZRANGE', key, 0, -1, 'WITHSCORES') or {}
  keys[#keys + 1] = {key, kind, kind == 'string' and real.call('GET', key) or '', items, redis.call('PTTL', key)}
end
return {reply, published, keys}
