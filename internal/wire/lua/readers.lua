
-- While readers hold a name, its key is a hash. Under each reader's attempt it
-- has "<expiry> <value>", and under READERS the latest expiry, which is the key's.

local READERS, MAX_READERS = 'redfence:readers', 16384

-- An attempt's id says whether it is a reader's: see attempt_id.go.
local function is_reader(attempt)
  return string.byte(attempt, 6) == 49 and find(attempt, '^f2')
end

local function milliseconds()
  local t = call('TIME')
  return t[1] * 1000 + math.floor(t[2] / 1000)
end

local function set_entry(name, value, ttl, latest)
  local expiry = milliseconds() + ttl
  local text, attempt = string.format('%.0f', expiry), string.sub(value, 1, 32)
  if expiry > tonumber(latest or call('HGET', name, READERS) or 0) then
    call('HSET', name, attempt, text .. ' ' .. value, READERS, text)
    call('PEXPIRE', name, ttl)
  else
    call('HSET', name, attempt, text .. ' ' .. value)
  end
end

local function drop_entry(name, attempt)
  if redis.pcall('HDEL', name, attempt) ~= 1 then
    return false
  elseif call('HLEN', name) == 1 then
    call('DEL', name)
  end
  return true
end

-- may_share returns the readers' latest expiry, if it is plain that nothing is
-- in a new reader's way.
local function may_share(attempt, name)
  local found = redis.pcall('EXISTS', queue_of(name), name)
  local fields = found == 1 and redis.pcall('HMGET', name, READERS, attempt)
  return found == 0 and 0 or fields and fields[1] and not fields[2] and call('HLEN', name) <= MAX_READERS and fields[1]
end

-- A lone reader ends here, as a lone writer does in alone.lua.
if not since and ARGV[7] and is_reader(ARGV[7]) then
  local ok, answer
  local latest = ARGV[5] == 'acquire' and ARGV[6] == '7' and not ARGV[14] and may_share(ARGV[7], ARGV[12])
  if latest then
    local _
    ok, _, answer = pcall(grant, ARGV[7], ARGV[8], ARGV[9], 12, 12, 1, function(name, value, ttl) set_entry(name, value, ttl, latest) end)
  elseif ARGV[5] == 'release' and not ARGV[11] and unwanted(10, 10, '') then
    ok, answer = drop_entry(ARGV[10], ARGV[7]), '-1' -- OK
  end
  if ok then
    return answer .. ' ' .. standing()
  end
end
