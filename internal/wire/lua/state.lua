-- Every call starts here. script.go appends the other files to this one.
--
-- Tokens are near 1.8e15, and Lua rounds such numbers in `..` and tostring.
-- Only '%.0f', command arguments and return values are exact: '%d' is not, on
-- a 32-bit server.

local FORMAT = '1'
local OK, REFILLED, REFUSED, SITS_OUT, HELD, QUEUED, NUMBERS, PAGE = -1, -2, -3, -4, -5, -6, -7, -8

local ARGV, call, tonumber = ARGV, redis.call, tonumber
local state, prefix, group_size, offered_id = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local id_field = offered_id == '' and 'run_id' or 'id'

local function microseconds()
  local t = call('TIME')
  return tonumber(t[1]) * 1000000 + tonumber(t[2])
end

local stored = call('HMGET', state, 'format', 'size', 'since', 'longest', 'floor', id_field)
local format, size, stored_id = stored[1], stored[2], stored[6]
if (format and format ~= FORMAT) or (size and size ~= group_size and group_size ~= '0') then
  return {tonumber(format or 0), tonumber(size or 0)} -- in place of an id and answers
end
local since, longest, floor = stored[3] and tonumber(stored[3]), tonumber(stored[4] or 0), tonumber(stored[5] or 0)

-- A client that trusts persistence offers an id, and so needs no INFO.
local id, forgot
if offered_id == '' then
  local info = redis.pcall('INFO', 'server')
  if type(info) ~= 'string' then
    return redis.error_reply('NOINFO')
  end
  local at = string.find(info, 'run_id:', 1, true) + 7
  id = string.sub(info, at, at + 39)
  forgot = id ~= stored_id
  if forgot and string.find(info, '_mode:cluster', 1, true) and not string.find(prefix, '{.+}') then
    return redis.error_reply('CROSSSLOT')
  end
else
  id, forgot = stored_id or offered_id, not format
end

-- A master that may have forgotten its votes sits out. A regroup only looks.
local age = 0
if (forgot or since) and group_size ~= '0' then
  local now = microseconds()
  if forgot or since > now then
    since = now
    call('HSET', state, 'format', FORMAT, id_field, id, 'since', since)
  end
  age = now - since
end
if not forgot and not stored_id then
  call('HSET', state, id_field, id)
end

