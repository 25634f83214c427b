-- Follows the caller's script, which has become the function `script`.
-- The last key is the fence, and the last argument is the token.
local fence, token = table.remove(KEYS), table.remove(ARGV)

-- Lua's numbers are exact only up to 2^53, so tokens stay text and are
-- compared in two halves.
local function below(a, b)
  if #a ~= #b then return #a < #b end
  local a_head, b_head = tonumber(a:sub(1, 10)), tonumber(b:sub(1, 10))
  if a_head ~= b_head then return a_head < b_head end
  return #a > 10 and tonumber(a:sub(11)) < tonumber(b:sub(11))
end

local highest = '0'
local kind = redis.call('TYPE', fence).ok
if kind ~= 'none' then
  local stored = kind == 'hash' and redis.call('HMGET', fence, 'format', 'token') or {}
  highest = stored[2]
  if stored[1] ~= '1' or not highest or not highest:match('^[1-9]%d*$') or below('9223372036854775807', highest) then
    return redis.error_reply('REDFENCE_CORRUPT fence')
  end
end

if below(token, highest) then
  return redis.error_reply('REDFENCE_STALE ' .. highest)
end
if token ~= highest then
  redis.call('HSET', fence, 'format', '1', 'token', token)
end
return script(KEYS, ARGV)
