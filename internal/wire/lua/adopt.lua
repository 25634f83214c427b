
-- Handing a lease over. The heir's attempt takes the place of the giver's.

-- The spent key is a lock that nobody releases, so catch-up copies it. Without
-- it, a key of the giver's that the heir missed could be copied back to a
-- majority, and serve a second heir.
local function spent_key(giver)
  return prefix .. 'redfence:spent:' .. giver
end

local function as_writer(value)
  return string.sub(value, 1, 5) .. '0' .. string.sub(value, 7)
end

-- replace never shortens a key, so that undoing it gives the giver all its time.
local function replace(name, old, value, ttl)
  write(name, value, math.max(ttl, time_left(old, name)))
  if is_reader(old) then
    drop_entry(name, old)
  end
end

-- adopt(attempt, ttl, owner, giver, spent ttl, names..., counters...) is an
-- Acquire that needs the giver's keys. It passes the queue.
function ops.adopt(at, last)
  if since then
    return SITS_OUT
  end
  local attempt, giver, first = ARGV[at], ARGV[at + 3], at + 5
  local shift = (last - first + 1) / 2
  last = last - shift
  local spent = call('GET', spent_key(giver))
  if spent and not mine(spent, as_writer(attempt)) then
    return held(0, spent_key(giver), spent)
  end
  local holder = spent and attempt or giver
  for i = first, last do
    if not mine(read_for(holder, ARGV[i]), holder) then
      return REFUSED
    end
  end
  if spent then
    return vote_in((read_for(attempt, ARGV[first]))) -- a repeated request changes nothing
  end
  return grant(attempt, ARGV[at + 1], ARGV[at + 2], first, last, shift, function(name, value, ttl)
    call('SET', spent_key(giver), as_writer(value), 'PX', ARGV[at + 4])
    replace(name, giver, value, ttl)
    pcall(rouse, name)
  end)
end

-- disown(attempt, giver's value, names...) undoes an adoption that failed.
function ops.disown(at, last)
  local attempt, value = ARGV[at], ARGV[at + 1]
  local spent = spent_key(string.sub(value, 1, 32))
  for i = at + 2, last do
    if mine(read_for(attempt, ARGV[i]), attempt) then
      replace(ARGV[i], attempt, value, 0)
    end
  end
  if mine(call('GET', spent), as_writer(attempt)) then
    call('DEL', spent)
  end
  return OK
end
