-- Follows the caller's script, which has become the function `script`.
-- The last key is the fence. The last arguments are the token and the access.
local fence, shared = table.remove(KEYS), table.remove(ARGV) == 'shared'
local token = table.remove(ARGV)

-- Lua's numbers are exact only up to 2^53, so tokens stay text and are
-- compared in two halves.
local function below(a, b)
  if #a ~= #b then return #a < #b end
  local a_head, b_head = tonumber(a:sub(1, 10)), tonumber(b:sub(1, 10))
  if a_head ~= b_head then return a_head < b_head end
  return #a > 10 and tonumber(a:sub(11)) < tonumber(b:sub(11))
end

local function is_token(text)
  return text and text:match('^[1-9]%d*$') and not below('9223372036854775807', text)
end

-- Format 1 has one token for both. Format 2 is for a fence whose two differ, and
-- release 1 refuses it, as it must: it would write without raising `written`.
local highest, written = '0', '0'
local kind = redis.call('TYPE', fence).ok
if kind ~= 'none' then
  local stored = kind == 'hash' and redis.call('HMGET', fence, 'format', 'token', 'written') or {}
  highest, written = stored[2], stored[3]
  local sound = is_token(highest)
  if stored[1] == '1' then
    written = highest
  else
    sound = sound and stored[1] == '2' and (written == '0' or is_token(written)) and below(written, highest)
  end
  if not sound then
    return redis.error_reply('REDFENCE_CORRUPT fence')
  end
end

-- This is fencing.Fence.Admit.
local least = shared and written or highest
if below(token, least) then
  return redis.error_reply('REDFENCE_STALE ' .. least)
end
if not shared and token ~= written then
  redis.call('HSET', fence, 'format', '1', 'token', token)
elseif shared and below(highest, token) then
  redis.call('HSET', fence, 'format', '2', 'token', token, 'written', written)
end
return script(KEYS, ARGV)
