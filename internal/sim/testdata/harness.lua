-- Runs the lock's script on a real server, from a given state and at a given
-- time, and answers its reply, what it published and the state afterwards.
-- The script's text takes the place of the word in capitals below.
--
-- A millisecond of the script's is 1,000 seconds here, so no key ages meanwhile.

local SCALE, real, given = 1000000, redis, cjson.decode(table.remove(ARGV))
local published = {}

local function scaled(ms)
  return tonumber(ms) > 0 and ms * SCALE + SCALE / 2 or ms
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
