-- The waiting queue. It is advice: it can delay a vote, and never causes one.
--
-- A name's queue is a sorted set of tickets, which sort by arrival. A ticket
-- counts only while its waiter keeps a key of its own alive.

local TICKET_LIFE = 700
-- Those who doze count on the queue's key, so it outlasts them: see doze.lua.
local QUEUE_LIFE, DOZING = format == '2' and 11000 or TICKET_LIFE, '!'

local function life_of(ticket)
  return prefix .. 'redfence:waiter:' .. ticket
end

local function dozers_of(name)
  return prefix .. 'redfence:dozing:' .. string.sub(name, #prefix + 1)
end

-- tell returns how many heard a message to a client, or an error if an ACL denies the channel.
local function tell(client, message)
  return redis.pcall('PUBLISH', prefix .. 'redfence:wake:' .. client, message)
end

-- call_up tells a waiter that a name is free. A ticket ends with its client's id.
local function call_up(ticket, name)
  return tell(string.sub(ticket, -16), ticket .. name)
end

-- rouse tells all who doze on a name, and cuts their tickets' long lives, so that
-- any number of dead ones are gone together. It reports whether they were told.
local function rouse(name)
  local queue, heard, told = queue_of(name), {}, true
  local clients = call('ZRANGE', dozers_of(name), '0', '-1')
  for _, client in ipairs(clients) do
    heard[client] = call_up('0000000000000000' .. client, name)
    told = told and type(heard[client]) == 'number'
  end
  for _, ticket in ipairs(clients[1] and call('ZRANGE', queue, '0', '-1') or clients) do
    local gone = heard[string.sub(ticket, -16)] == 0
    if gone or call('PTTL', life_of(ticket)) > TICKET_LIFE then
      call('PEXPIRE', life_of(ticket), gone and 0 or TICKET_LIFE)
    end
  end
  if told then -- or else it is left to a client that may
    call('ZREM', queue, DOZING)
    call('DEL', dozers_of(name))
  end
  return told
end

-- head returns the earliest live ticket for a name, the time it has left, and 1
-- if DOZING stands before it. For a name that is `free` it rouses the dozers.
-- It stops at the ticket `own`, and `page` is the queue's start if that has been read.
local function head(name, free, own, page)
  local queue, at = queue_of(name), 0
  while true do
    local ticket = (page or call('ZRANGE', queue, at, at))[1]
    page = nil
    if not ticket or ticket == own then
      return ticket, 0, at
    elseif ticket == DOZING then
      at = free and rouse(name) and 0 or 1
    else
      local left = call('PTTL', life_of(ticket))
      if left > 0 then
        return ticket, left, at
      end
      call('ZREM', queue, ticket)
    end
  end
end

-- A reader's ticket has an odd arrival time.
local function reads(ticket)
  return format == '2' and find(ticket, '^[13579bdf]', 16)
end

-- until_writer calls visit for each reader before the first writer, and before
-- `limit` if there is one. It returns that writer, and the time it has left.
local function until_writer(name, limit, visit)
  local queue, at = queue_of(name), 0
  repeat
    local page = call('ZRANGE', queue, at, at + 31)
    for _, ticket in ipairs(page) do
      if limit ~= '' and ticket >= limit then
        return nil
      elseif not reads(ticket) then
        local left = call('PTTL', life_of(ticket))
        if left > 0 then
          return ticket, left
        end
      elseif visit then
        visit(ticket, name)
      end
    end
    at = at + 32
  until not page[32]
end

-- ahead is like head for a free name, but only for a waiter that keeps this
-- ticket out: one that came before it, and for a reader only a writer.
local function ahead(name, ticket, shared)
  local earliest, left = head(name, true, ticket)
  if earliest and shared then
    return until_writer(name, ticket)
  elseif earliest and (ticket == '' or earliest < ticket) then
    return earliest, left
  end
end

local function join(ticket, first, last)
  if ticket ~= '' then
    call('SET', life_of(ticket), '', 'PX', TICKET_LIFE)
    for i = first, last do
      local queue = queue_of(ARGV[i])
      call('ZADD', queue, '0', ticket)
      call('PEXPIRE', queue, QUEUE_LIFE)
    end
  end
end

-- call_next tells the first of a semaphore's waiters that has not been told
-- since it last asked, so that each free permit goes to another.
local function call_next(gate, except, name)
  for _, ticket in ipairs(call('ZRANGE', queue_of(gate), '0', '99')) do
    if ticket == DOZING then
      rouse(gate)
    elseif ticket ~= except and call('GET', life_of(ticket)) == '' then
      call_up(ticket, name)
      return redis.pcall('SET', life_of(ticket), 'called', 'KEEPTTL')
    end
  end
end

-- wake tells those who are next for each free name, in its own queue and in its
-- semaphore's, but not `except`. Readers who are next go in together. For one name that
-- has just been deleted, `known` is its queue's start. It reports whether a writer was next.
local function wake(except, first, last, gate, known)
  local called = false
  for i = first, last do
    local name = ARGV[i]
    if known or not read(name, true) then
      local ticket = head(name, true, nil, known)
      if ticket and reads(ticket) then
        until_writer(name, '', call_up)
      elseif (ticket or gate ~= '') and (known or not read(name)) then
        if ticket and ticket ~= except then
          call_up(ticket, name)
          called = true
        end
        if gate ~= '' then
          call_next(gate, except, name)
        end
      end
    end
  end
  return called
end

local function unlist(ticket, first, last)
  for i = first, ticket ~= '' and last or 0 do
    call('ZREM', queue_of(ARGV[i]), ticket)
  end
end

local function leave(ticket, first, last, gate)
  unlist(ticket, first, last)
  wake(ticket, first, last, gate)
  return OK
end

-- leave(ticket, gate, served, names...). A semaphore's waiter that was not served
-- just the permit that it was told of may leave one behind, so the next has to look.
function ops.leave(at, last)
  local ticket, gate = ARGV[at], ARGV[at + 1]
  if gate ~= '' and call('ZREM', queue_of(gate), ticket) == 1 and ARGV[at + 2] == '' then
    call_next(gate, '', gate)
  end
  return (gate == '' or format == '1') and leave(ticket, at + 3, last, '') or OK
end

-- peek(ticket, names...) joins each name's queue, and lists the names that
-- this ticket could take now.
function ops.peek(at, last)
  if since then
    return SITS_OUT
  end
  local ticket, free = ARGV[at], {NUMBERS}
  for i = at + 1, last do
    if not read(ARGV[i], reads(ticket)) and not ahead(ARGV[i], ticket, reads(ticket)) then
      free[#free + 1] = i - at - 1
    end
  end
  pcall(join, ticket, at + 1, last)
  return free
end

-- yield(attempt, ticket, gate, names...) releases a failed attempt, whose waiter goes on waiting.
function ops.yield(at, last)
  local ticket, gate = ARGV[at + 1], ARGV[at + 2]
  delete(at + 3, last, ARGV[at])
  pcall(join, gate == '' and ticket or '', at + 3, last)
  pcall(wake, ticket, at + 3, last, gate)
  return OK
end
